//! One cell, and its conversions to and from Rust's types.

use crate::ColumnType;

/// Decimals, dates, times and JSON are text as MySQL prints them. ENUM and SET are their labels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Signed(i64),
    Unsigned(u64),
    Double(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
}

impl Value<'_> {
    /// A type that holds it.
    pub(crate) fn kind(&self) -> ColumnType {
        match self {
            Value::Signed(_) => ColumnType::BIGINT,
            Value::Unsigned(_) => ColumnType::UnsignedInt(8),
            Value::Double(_) => ColumnType::Double,
            Value::Bytes(_) => ColumnType::Binary,
            Value::Text(_) | Value::Null => ColumnType::TEXT,
        }
    }

    /// What it is, for a message that must not quote it.
    pub(crate) fn description(&self) -> &'static str {
        match self {
            Value::Null => "NULL",
            Value::Signed(_) => "a signed integer",
            Value::Unsigned(_) => "an unsigned integer",
            Value::Double(_) => "a double",
            Value::Text(_) => "text",
            Value::Bytes(_) => "bytes",
        }
    }
}

/// A type that [`Row::get`](crate::Row::get) can give. Only [`Option`] and [`Value`] take NULL.
pub trait FromValue<'a>: Sized {
    fn from_value(value: Value<'a>) -> Option<Self>;
}

/// A type that [`Output::set`](crate::Output::set) can take. `None` is NULL.
pub trait ToValue {
    fn to_value(&self) -> Value<'_>;
}

impl<'a> FromValue<'a> for Value<'a> {
    #[inline]
    fn from_value(value: Value<'a>) -> Option<Self> {
        Some(value)
    }
}

impl<'a, T: FromValue<'a>> FromValue<'a> for Option<T> {
    #[inline]
    fn from_value(value: Value<'a>) -> Option<Self> {
        if matches!(value, Value::Null) { Some(None) } else { T::from_value(value).map(Some) }
    }
}

impl<'a> FromValue<'a> for &'a str {
    #[inline]
    fn from_value(value: Value<'a>) -> Option<Self> {
        if let Value::Text(text) = value { Some(text) } else { None }
    }
}

impl<'a> FromValue<'a> for &'a [u8] {
    #[inline]
    fn from_value(value: Value<'a>) -> Option<Self> {
        match value {
            Value::Bytes(bytes) => Some(bytes),
            Value::Text(text) => Some(text.as_bytes()),
            _ => None,
        }
    }
}

impl FromValue<'_> for f64 {
    #[inline]
    fn from_value(value: Value<'_>) -> Option<Self> {
        if let Value::Double(number) = value { Some(number) } else { None }
    }
}

/// As in SQL, every integer but zero is true.
impl FromValue<'_> for bool {
    #[inline]
    fn from_value(value: Value<'_>) -> Option<Self> {
        match value {
            Value::Signed(number) => Some(number != 0),
            Value::Unsigned(number) => Some(number != 0),
            _ => None,
        }
    }
}

macro_rules! integers {
    ($case:ident: $($integer:ty),+) => {$(
        impl FromValue<'_> for $integer {
            #[inline]
            fn from_value(value: Value<'_>) -> Option<Self> {
                match value {
                    Value::Signed(number) => number.try_into().ok(),
                    Value::Unsigned(number) => number.try_into().ok(),
                    _ => None,
                }
            }
        }

        impl ToValue for $integer {
            #[inline]
            fn to_value(&self) -> Value<'_> {
                Value::$case((*self).into())
            }
        }
    )+};
}

integers!(Signed: i8, i16, i32, i64);
integers!(Unsigned: u8, u16, u32, u64);

macro_rules! to_value {
    ($($type:ty, $this:ident => $value:expr;)+) => {$(
        impl ToValue for $type {
            #[inline]
            fn to_value(&self) -> Value<'_> {
                let $this = self;
                $value
            }
        }
    )+};
}

to_value! {
    Value<'_>, value => *value;
    bool, truth => Value::Signed((*truth).into());
    f64, number => Value::Double(*number);
    str, text => Value::Text(text);
    String, text => Value::Text(text);
    [u8], bytes => Value::Bytes(bytes);
    Vec<u8>, bytes => Value::Bytes(bytes);
}

impl<T: ToValue + ?Sized> ToValue for &T {
    #[inline]
    fn to_value(&self) -> Value<'_> {
        T::to_value(self)
    }
}

impl<T: ToValue> ToValue for Option<T> {
    #[inline]
    fn to_value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, T::to_value)
    }
}
