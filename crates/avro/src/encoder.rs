//! Avro's binary encoding, written.

/// Encodes values. Avro stores no tags, so a record is its fields in the schema's order, and a
/// value of type `null` is nothing at all.
#[derive(Debug)]
pub struct Encoder(pub(crate) Vec<u8>);

impl Encoder {
    /// Writes a boolean.
    pub fn boolean(&mut self, value: bool) {
        self.0.push(value.into());
    }

    /// Writes an int.
    pub fn int(&mut self, value: i32) {
        self.long(value.into());
    }

    /// Writes a long.
    pub fn long(&mut self, value: i64) {
        let mut zigzag = ((value << 1) ^ (value >> 63)) as u64;
        while zigzag >= 0x80 {
            self.0.push(zigzag as u8 | 0x80);
            zigzag >>= 7;
        }
        self.0.push(zigzag as u8);
    }

    /// Writes a float.
    pub fn float(&mut self, value: f32) {
        self.fixed(&value.to_le_bytes());
    }

    /// Writes a double.
    pub fn double(&mut self, value: f64) {
        self.fixed(&value.to_le_bytes());
    }

    /// Writes bytes.
    pub fn bytes(&mut self, value: &[u8]) {
        self.long(value.len() as i64);
        self.fixed(value);
    }

    /// Writes a string.
    pub fn string(&mut self, value: &str) {
        self.bytes(value.as_bytes());
    }

    /// Writes a fixed.
    pub fn fixed(&mut self, value: &[u8]) {
        self.0.extend_from_slice(value);
    }

    /// Writes the index of an enum's symbol, or of the union branch whose value comes next.
    pub fn branch(&mut self, index: usize) {
        self.long(index as i64);
    }

    /// Writes the null of a union `["null", T]`.
    pub fn null(&mut self) {
        self.branch(0);
    }

    /// Writes a union `["null", T]`.
    pub fn optional<T>(&mut self, value: Option<T>, write: impl FnOnce(&mut Self, T)) {
        self.branch(value.is_some().into());
        if let Some(value) = value {
            write(self, value);
        }
    }

    /// Writes an array.
    pub fn array<T>(
        &mut self,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        let items = items.into_iter();
        if items.len() > 0 {
            self.long(items.len() as i64);
            items.for_each(|item| write(self, item));
        }
        self.long(0);
    }

    /// Writes a map.
    pub fn map<K: AsRef<str>, T>(
        &mut self,
        entries: impl IntoIterator<Item = (K, T), IntoIter: ExactSizeIterator>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        self.array(entries, |encoder, (key, value)| {
            encoder.string(key.as_ref());
            write(encoder, value);
        });
    }
}
