/// A number as the `u64`, `i64` or `f64` that an aggregate function works in.
#[inline]
pub fn widen<T>(number: impl Widen<T>) -> T {
    number.widen()
}

#[diagnostic::on_unimplemented(message = "this aggregate function works in `{T}`, and cannot take `{Self}`")]
pub trait Widen<T>: Copy {
    fn widen(self) -> T;
}

impl<T, N: Widen<T>> Widen<T> for &N {
    #[inline]
    fn widen(self) -> T {
        N::widen(*self)
    }
}

/// A number as the sum of two floats, which hold any integer of 64 bits.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct Exact(pub(super) f64, pub(super) f64);

macro_rules! exact {
    ($($number:ty)*; $($long:ty)*) => {
        $(impl Widen<Exact> for $number {
            #[inline]
            fn widen(self) -> Exact {
                Exact(Widen::widen(self), 0.0)
            }
        })*

        $(#[allow(clippy::cast_precision_loss, reason = "both parts fit")]
        impl Widen<Exact> for $long {
            #[inline]
            fn widen(self) -> Exact {
                // Eleven bits are what a float lacks of 64.
                let low = self & 0x7ff;
                Exact((self - low) as f64, low as f64)
            }
        })*
    };
}

exact!(bool u8 u16 u32 i8 i16 i32 f32 f64; u64 usize i64 isize u128 i128);

macro_rules! casts {
    ($($wide:ty: $($narrow:ty)*;)*) => {$(
        impl Widen<$wide> for bool {
            #[inline]
            fn widen(self) -> $wide {
                u8::from(self).into()
            }
        }

        $(#[allow(clippy::cast_lossless, clippy::cast_precision_loss, reason = "one cast serves every pair")]
        impl Widen<$wide> for $narrow {
            #[inline]
            fn widen(self) -> $wide {
                self as $wide
            }
        })*
    )*};
}

casts! {
    u64: u8 u16 u32 u64 usize;
    i64: u8 u16 u32 i8 i16 i32 i64 isize;
    f64: u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64;
}
