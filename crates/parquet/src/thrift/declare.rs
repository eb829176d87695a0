//! Macros that declare Thrift types much as `parquet.thrift` does, each with its reader and writer.

/// A struct. Fields of type `Option` are optional, and undeclared fields are skipped.
macro_rules! thrift_struct {
    ($(#[$doc:meta])* $name:ident $(<$generic:ident>)? {
        $($(#[$field_doc:meta])* $id:literal: $field:ident: $type:ty,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq)]
        pub(crate) struct $name $(<$generic>)? {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl $(<$generic: $crate::thrift::Wire>)? $crate::thrift::Wire for $name $(<$generic>)? {
            const TYPE: ::thrift::protocol::TType = ::thrift::protocol::TType::Struct;

            fn read(cursor: &mut $crate::thrift::Cursor) -> lakebed_core::Result<Self> {
                $(let mut $field = <$type>::absent();)*
                let mut id = 0;
                while let Some(kind) = cursor.field(&mut id)? {
                    match id {
                        $($id if <$type>::matches(kind) => {
                            $field = Some(<$type>::read_field(cursor, kind)?)
                        })*
                        _ => cursor.skip(kind)?,
                    }
                }
                let missing = |field| {
                    lakebed_core::Error::corrupt(format!("{} lacks {field}", stringify!($name)))
                };
                Ok(Self { $($field: $field.ok_or_else(|| missing(stringify!($field)))?,)* })
            }

            fn write(&self, out: &mut $crate::thrift::Output) -> ::thrift::Result<()> {
                $crate::thrift::write_struct(out, |out| {
                    $($crate::thrift::write_field(out, $id, &self.$field)?;)*
                    Ok(())
                })
            }
        }
    };
}

/// A union. Members before the `;` hold nothing. One from a later format reads as `Unrecognized`.
macro_rules! thrift_union {
    ($(#[$doc:meta])* $name:ident {
        $($unit_id:literal: $unit:ident),*; $($id:literal: $member:ident($type:ty),)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq)]
        pub(crate) enum $name {
            $($unit,)*
            $($member($type),)*
            #[default]
            Unrecognized,
        }

        impl $crate::thrift::Wire for $name {
            const TYPE: ::thrift::protocol::TType = ::thrift::protocol::TType::Struct;

            fn read(cursor: &mut $crate::thrift::Cursor) -> lakebed_core::Result<Self> {
                let (mut union, mut id) = (Self::Unrecognized, 0);
                while let Some(kind) = cursor.field(&mut id)? {
                    union = match id {
                        $($unit_id => cursor.skip(kind).map(|()| Self::$unit)?,)*
                        $($id if <$type>::matches(kind) => Self::$member(<$type>::read(cursor)?),)*
                        _ => cursor.skip(kind).map(|()| Self::Unrecognized)?,
                    };
                }
                Ok(union)
            }

            fn write(&self, out: &mut $crate::thrift::Output) -> ::thrift::Result<()> {
                $crate::thrift::write_struct(out, |out| match self {
                    $(Self::$unit => $crate::thrift::write_field(out, $unit_id, &()),)*
                    $(Self::$member(value) => $crate::thrift::write_field(out, $id, value),)*
                    Self::Unrecognized => Ok(()),
                })
            }
        }
    };
}

/// An enum, as constants, since a file may hold values from a later format.
macro_rules! thrift_enum {
    ($(#[$doc:meta])* $name:ident { $($constant:ident = $value:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) struct $name(pub i32);

        impl $name {
            $(pub const $constant: Self = Self($value);)*
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                match *self {
                    $(Self::$constant => f.write_str(stringify!($constant)),)*
                    Self(other) => write!(f, "number {other}"),
                }
            }
        }

        impl $crate::thrift::Wire for $name {
            const TYPE: ::thrift::protocol::TType = ::thrift::protocol::TType::I32;

            fn read(cursor: &mut $crate::thrift::Cursor) -> lakebed_core::Result<Self> {
                i32::read(cursor).map(Self)
            }

            fn write(&self, out: &mut $crate::thrift::Output) -> ::thrift::Result<()> {
                self.0.write(out)
            }
        }
    };
}

pub(crate) use {thrift_enum, thrift_struct, thrift_union};
