//! Finds a dictionary's entries by hash, with open addressing.

/// Marks a slot that holds no entry.
pub(super) const EMPTY: u32 = u32::MAX;

/// Up to this many slots the table is kept sparse, since each collision is a mispredicted branch.
const SPARSE_SLOTS: usize = 1 << 15;

#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    entry: u32,
}

#[derive(Default)]
pub(super) struct HashTable {
    /// None, or a power of two.
    slots: Vec<Slot>,
    entries: usize,
}

impl HashTable {
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.slots)
    }

    #[inline(always)]
    pub fn find(&self, hash: u32, is_it: impl Fn(usize) -> bool) -> Option<u32> {
        let mut position = hash as usize;
        loop {
            let slot = self.slots.get(position & self.slots.len().wrapping_sub(1))?;
            if slot.entry == EMPTY {
                return None;
            }
            if slot.hash == hash && is_it(slot.entry as usize) {
                return Some(slot.entry);
            }
            position += 1;
        }
    }

    pub fn insert(&mut self, hash: u32, entry: u32) {
        self.entries += 1;
        let slots_per_entry = if self.slots.len() < SPARSE_SLOTS { 8 } else { 2 };
        if self.entries * slots_per_entry > self.slots.len() {
            let larger = vec![Slot { hash: 0, entry: EMPTY }; (self.slots.len() * 4).max(16)];
            let old = std::mem::replace(&mut self.slots, larger);
            old.into_iter().filter(|slot| slot.entry != EMPTY).for_each(|slot| self.place(slot));
        }
        self.place(Slot { hash, entry });
    }

    fn place(&mut self, slot: Slot) {
        let mask = self.slots.len() - 1;
        let mut position = slot.hash as usize & mask;
        while self.slots[position].entry != EMPTY {
            position = (position + 1) & mask;
        }
        self.slots[position] = slot;
    }
}
