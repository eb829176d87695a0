//! The names of the files in `_delta_log`.

pub(crate) const LOG: &str = "_delta_log";
pub(crate) const LAST_CHECKPOINT: &str = "_delta_log/_last_checkpoint";
pub(crate) const SIDECARS: &str = "_delta_log/_sidecars";

pub(crate) fn commit(version: u64) -> String {
    format!("{LOG}/{version:020}.json")
}

pub(crate) fn checkpoint(version: u64) -> String {
    format!("{LOG}/{version:020}.checkpoint.parquet")
}

pub(crate) fn checksum(version: u64) -> String {
    format!("{LOG}/{version:020}.crc")
}

/// What a file of the log is, by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// One of the `parts` files of a checkpoint. Classic and UUID-named ones have a single part.
    Checkpoint {
        parts: u64,
        part: u64,
    },
    /// The commits from the file's version to `last`, reconciled.
    Compaction {
        last: u64,
    },
    Checksum,
    Commit,
}

/// The version and kind that `name` spells. Anything else in the folder is not ours to read.
pub(crate) fn parse(name: &str) -> Option<(u64, Kind)> {
    let (version, rest) = name.split_once('.')?;
    let version = number(version, 20)?;
    let single = Kind::Checkpoint { parts: 1, part: 1 };
    let kind = match rest.split('.').collect::<Vec<_>>()[..] {
        ["json"] => Kind::Commit,
        ["crc"] => Kind::Checksum,
        ["checkpoint", "parquet"] => single,
        ["checkpoint", id, "json" | "parquet"] if uuid::Uuid::try_parse(id).is_ok() => single,
        ["checkpoint", part, parts, "parquet"] => {
            let (part, parts) = (number(part, 10)?, number(parts, 10)?);
            (1..=parts).contains(&part).then_some(Kind::Checkpoint { parts, part })?
        }
        [last, "compacted", "json"] => {
            Kind::Compaction { last: number(last, 20).filter(|last| *last > version)? }
        }
        _ => return None,
    };
    Some((version, kind))
}

fn number(text: &str, digits: usize) -> Option<u64> {
    let padded = text.len() == digits && text.bytes().all(|byte| byte.is_ascii_digit());
    text.parse::<i64>().ok().filter(|_| padded).map(i64::cast_unsigned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_told_apart() {
        let kind = |rest: &str| parse(&format!("{:020}.{rest}", 7)).map(|(_, kind)| kind);
        assert_eq!(kind("json"), Some(Kind::Commit));
        assert_eq!(
            kind("checkpoint.0000000002.0000000003.parquet"),
            Some(Kind::Checkpoint { parts: 3, part: 2 })
        );
        assert_eq!(kind("00000000000000000009.compacted.json"), Some(Kind::Compaction { last: 9 }));
        for stranger in ["json.tmp", "json#1", "checkpoint.0000000004.0000000003.parquet"] {
            assert_eq!(kind(stranger), None, "{stranger}");
        }
        assert_eq!(parse("7.json"), None);
    }
}
