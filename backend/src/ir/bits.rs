//! Constants as the bits that a machine holds.

use super::{Constant, Module, Operand, Type};
use milkwood_runtime::model::{WordSize, word};
use smallvec::SmallVec;

type KnownBits = SmallVec<[Option<u64>; 4]>;

impl Module {
    /// The [bits](Constant::bits) of each operand that has any, as the folder takes them.
    pub(crate) fn known_bits(&self, operands: &[Operand], size: WordSize) -> KnownBits {
        operands.iter().map(|&operand| self.as_constant(operand)?.bits(size)).collect()
    }
}

impl Constant {
    /// Its bits, if it is raw or immediate on every target, and no address.
    pub(crate) fn bits(&self, size: WordSize) -> Option<u64> {
        let bits = match *self {
            Self::F64(bits) => return Some(bits),
            Self::F32(bits) => bits.into(),
            Self::Word(n) => n as u64,
            Self::Null => 0,
            Self::Integer(n) => (n as u64) << word::TAG_BITS | word::INTEGER_TAG,
            Self::ByteCharacter(code) => {
                u64::from(code) << word::TAG_BITS | word::BYTE_CHARACTER_TAG
            }
            Self::Character(code) => {
                u64::from(code) << word::TAG_BITS | word::UNICODE_CHARACTER_TAG
            }
            Self::Boolean(true) => word::TRUE,
            Self::Boolean(false) => word::FALSE,
            Self::Unbound => word::UNBOUND,
            _ => return None,
        };
        Some(bits & size.mask())
    }

    /// The inverse of [`Self::bits`].
    pub(crate) fn from_bits(bits: u64, ty: Type, size: WordSize) -> Option<Self> {
        let unused = 64 - size.bits();
        let signed = (bits << unused) as i64 >> unused;
        let code = bits >> word::TAG_BITS;
        Some(match (ty, bits) {
            (Type::Word, _) => Self::Word(signed.into()),
            (Type::F32, _) => Self::F32(bits as u32),
            (Type::F64, _) => Self::F64(bits),
            (Type::Pointer, 0) => Self::Null,
            (Type::Object, word::TRUE | word::FALSE) => Self::Boolean(bits == word::TRUE),
            (Type::Object, _) => match bits & word::TAG_MASK {
                word::INTEGER_TAG => Self::Integer(signed >> word::TAG_BITS),
                word::BYTE_CHARACTER_TAG => Self::ByteCharacter(code.try_into().ok()?),
                word::UNICODE_CHARACTER_TAG => {
                    Self::Character(char::from_u32(code.try_into().ok()?)?)
                }
                _ => return None,
            },
            _ => return None,
        })
    }
}
