//! Thrift values as a tree that tests can edit, read and written by the `thrift` crate.

use std::collections::BTreeMap;

use thrift::protocol::{
    TCompactInputProtocol, TCompactOutputProtocol, TFieldIdentifier, TInputProtocol,
    TListIdentifier, TOutputProtocol, TStructIdentifier, TType,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Thrift {
    Bool(bool),
    I8(i8),
    I16(i16),
    I32(i32),
    I64(i64),
    Binary(Vec<u8>),
    List(Vec<Thrift>),
    Struct(BTreeMap<usize, Thrift>),
}

use Thrift::*;

pub fn fields<const N: usize>(fields: [(usize, Thrift); N]) -> Thrift {
    Struct(fields.into())
}

pub fn binary(bytes: impl AsRef<[u8]>) -> Thrift {
    Binary(bytes.as_ref().to_vec())
}

impl Thrift {
    /// Reads the struct that `bytes` start with.
    pub fn parse(bytes: &[u8]) -> Self {
        Self::read(&mut TCompactInputProtocol::new(bytes), TType::Struct).unwrap()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut TCompactOutputProtocol::new(&mut bytes)).unwrap();
        bytes
    }

    /// Follows field ids through structs, and indices through lists.
    pub fn at(&mut self, path: &[usize]) -> &mut Self {
        path.iter().fold(self, |value, step| match value {
            Struct(fields) => fields.get_mut(step).unwrap_or_else(|| panic!("no field {step}")),
            List(items) => &mut items[*step],
            other => panic!("{other:?} has no part {step}"),
        })
    }

    pub fn set(&mut self, id: usize, value: Self) -> &mut Self {
        self.fields().insert(id, value);
        self
    }

    pub fn remove(&mut self, id: usize) -> Option<Self> {
        self.fields().remove(&id)
    }

    pub fn integer(&self) -> i64 {
        match *self {
            I32(value) => value.into(),
            I64(value) => value,
            _ => panic!("{self:?} is not an integer"),
        }
    }

    fn fields(&mut self) -> &mut BTreeMap<usize, Self> {
        if let Struct(fields) = self { fields } else { panic!("not a struct") }
    }

    fn kind(&self) -> TType {
        match self {
            Bool(_) => TType::Bool,
            I8(_) => TType::I08,
            I16(_) => TType::I16,
            I32(_) => TType::I32,
            I64(_) => TType::I64,
            Binary(_) => TType::String,
            List(_) => TType::List,
            Struct(_) => TType::Struct,
        }
    }

    fn read(input: &mut dyn TInputProtocol, kind: TType) -> thrift::Result<Self> {
        Ok(match kind {
            TType::Bool => Bool(input.read_bool()?),
            TType::I08 => I8(input.read_i8()?),
            TType::I16 => I16(input.read_i16()?),
            TType::I32 => I32(input.read_i32()?),
            TType::I64 => I64(input.read_i64()?),
            TType::String => Binary(input.read_bytes()?),
            TType::List => {
                let list = input.read_list_begin()?;
                List(
                    (0..list.size)
                        .map(|_| Self::read(input, list.element_type))
                        .collect::<Result<_, _>>()?,
                )
            }
            _ => {
                let mut fields = BTreeMap::new();
                input.read_struct_begin()?;
                while let TFieldIdentifier { id: Some(id), field_type, .. } =
                    input.read_field_begin()?
                {
                    fields.insert(id as usize, Self::read(input, field_type)?);
                }
                input.read_struct_end()?;
                Struct(fields)
            }
        })
    }

    fn write(&self, out: &mut dyn TOutputProtocol) -> thrift::Result<()> {
        match self {
            Bool(value) => out.write_bool(*value),
            I8(value) => out.write_i8(*value),
            I16(value) => out.write_i16(*value),
            I32(value) => out.write_i32(*value),
            I64(value) => out.write_i64(*value),
            Binary(bytes) => out.write_bytes(bytes),
            List(items) => {
                let kind = items.first().map_or(TType::Struct, Self::kind);
                out.write_list_begin(&TListIdentifier::new(kind, items.len() as i32))?;
                items.iter().try_for_each(|item| item.write(out))
            }
            Struct(fields) => {
                out.write_struct_begin(&TStructIdentifier::new(""))?;
                for (&id, value) in fields {
                    out.write_field_begin(&TFieldIdentifier::new::<_, &str, _>(
                        None,
                        value.kind(),
                        id as i16,
                    ))?;
                    value.write(out)?;
                    out.write_field_end()?;
                }
                out.write_field_stop()?;
                out.write_struct_end()
            }
        }
    }
}
