//! One suite for every format. A case is a function of a place, and runs once for each format that
//! its file names.

mod any;
mod folders;
mod tables;

macro_rules! suite {
    ($cases:tt for $($name:ident = $format:ident),*) => {$(
        super::suite!(@one $name, $format, $cases);
    )*};
    (@one $name:ident, $format:ident, [$($case:ident),* $(,)?]) => {
        mod $name {$(
            #[tokio::test]
            async fn $case() {
                super::$case(crate::common::Place::new(lakebed::Format::$format)).await;
            }
        )*}
    };
}
use suite;
