//! The answers of the `omp_get_interop_*` routines, as OpenMP's additional definitions give
//! them for HIP.

use super::interop::{self, Object};
use crate::base::ids::Address;
use std::ffi::{CStr, c_int};

/// An `omp_interop_rc_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    NoValue = 1,
    Success = 0,
    Empty = -1,
    OutOfRange = -2,
    TypeInt = -3,
    TypePointer = -4,
    TypeText = -5,
}

enum Value {
    None,
    Int(c_int),
    Pointer(Address),
    Text(&'static CStr),
}

impl Value {
    /// What a getter for another type says.
    fn mismatch(&self) -> Code {
        match self {
            Self::None => Code::NoValue,
            Self::Int(_) => Code::TypeInt,
            Self::Pointer(_) => Code::TypePointer,
            Self::Text(_) => Code::TypeText,
        }
    }
}

const RUNTIME_HIP: c_int = 5;
const VENDOR_AMD: c_int = 1;

/// A name, a C type and a value.
type Property = (&'static CStr, &'static CStr, fn(&Object) -> Value);

/// From `omp_ipr_fr_id`, which is -1, downwards.
const PROPERTIES: [Property; 9] = [
    (c"fr_id", c"omp_interop_fr_t", |_| Value::Int(RUNTIME_HIP)),
    (c"fr_name", c"const char *", |_| Value::Text(c"hip")),
    (c"vendor", c"int", |_| Value::Int(VENDOR_AMD)),
    (c"vendor_name", c"const char *", |_| Value::Text(c"amd")),
    (c"device_num", c"int", |o| Value::Int(o.openmp_device.0)),
    (c"platform", c"N/A", |_| Value::None),
    (c"device", c"hipDevice_t", |o| Value::Int(o.hip_device.0)),
    (c"device_context", c"hipCtx_t", |o| {
        Value::Pointer(o.context)
    }),
    (c"targetsync", c"hipStream_t", |o| {
        Value::Pointer(o.stream.handle())
    }),
];

fn property(id: c_int) -> Option<&'static Property> {
    PROPERTIES.get(usize::try_from(-1 - id).ok()?)
}

/// An `omp_interop_t` that the shim answers for: one of its objects, or `omp_interop_none`, on
/// which LLVM's routines crash.
pub struct Subject(Option<Object>);

impl Subject {
    pub fn of(handle: Address) -> Option<Self> {
        if handle.is_null() {
            return interop::is_served().then_some(Self(None));
        }
        interop::find(handle).map(|object| Self(Some(object)))
    }

    fn value(&self, id: c_int) -> Result<Value, Code> {
        let (_, _, value) = property(id).ok_or(Code::OutOfRange)?;
        self.0.as_ref().map(value).ok_or(Code::Empty)
    }

    pub fn int(&self, id: c_int) -> Result<isize, Code> {
        match self.value(id)? {
            Value::Int(number) => Ok(number as isize),
            other => Err(other.mismatch()),
        }
    }

    pub fn pointer(&self, id: c_int) -> Result<Address, Code> {
        match self.value(id)? {
            Value::Pointer(address) => Ok(address),
            other => Err(other.mismatch()),
        }
    }

    pub fn text(&self, id: c_int) -> Result<&'static CStr, Code> {
        match self.value(id)? {
            Value::Text(text) => Ok(text),
            other => Err(other.mismatch()),
        }
    }
}

pub fn name(id: c_int) -> Option<&'static CStr> {
    property(id).map(|&(name, _, _)| name)
}

pub fn type_name(id: c_int) -> Option<&'static CStr> {
    property(id).map(|&(_, type_name, _)| type_name)
}

pub fn describe_code(code: c_int) -> Option<&'static CStr> {
    Some(match code {
        1 => c"the property has no value",
        0 => c"success",
        -1 => c"the object is omp_interop_none",
        -2 => c"there is no such property",
        -3 => c"the property is an integer: call omp_get_interop_int",
        -4 => c"the property is a pointer: call omp_get_interop_ptr",
        -5 => c"the property is a string: call omp_get_interop_str",
        -6 => c"another error",
        _ => return None,
    })
}
