//! The fill or copy that one of HIP's parameter structures describes.

use super::*;
use crate::hip::call::{Call, Shape, moves};
use crate::hip::transfer::{End, Transfer};

/// A structure that describes one fill or copy.
pub trait Moves {
    /// `None` if an end is an array.
    fn transfer(&self) -> Option<Transfer>;

    /// `None` if it moves no data after all.
    fn shape(&self) -> Option<Shape> {
        Some(Shape::Pitched)
    }
}

impl End3D {
    fn end(&self, size: Triple) -> Option<End> {
        (self.array.is_null()).then(|| End::within(self.memory, self.at, size))
    }
}

impl Moves for Copy3D {
    fn transfer(&self) -> Option<Transfer> {
        Transfer::boxed(
            self.target.end(self.size)?,
            self.source.end(self.size)?,
            self.size,
        )
    }
}

impl Moves for PeerCopy3D {
    fn transfer(&self) -> Option<Transfer> {
        Transfer::boxed(
            self.target.end(self.size)?,
            self.source.end(self.size)?,
            self.size,
        )
    }
}

impl DriverMemory {
    fn end(&self, memory_type: c_int, layout: Pitched, at: Triple, size: Triple) -> Option<End> {
        let address = self.operand(memory_type, layout, at, size).address;
        (!address.is_null()).then(|| End::within(Pitched { address, ..layout }, at, size))
    }
}

impl Moves for DriverCopy2D {
    fn transfer(&self) -> Option<Transfer> {
        let size = Triple {
            x: self.width,
            y: self.height,
            z: 1,
        };
        let [source, target] = self.ends.each_ref().map(|end| {
            let at = Triple {
                x: end.x,
                y: end.y,
                z: 0,
            };
            end.memory
                .end(end.memory_type, layout(end.pitch, 0), at, size)
        });
        Transfer::boxed(target?, source?, size)
    }
}

/// # Safety
/// `params` is null, or points at a `HIP_MEMCPY3D` of the loaded HIP.
#[inline]
pub unsafe fn driver_copy(params: *const DriverCopy3D) -> Call<impl IntoIterator<Item = Operand>> {
    // SAFETY: the caller vouches for it.
    unsafe { moves(Shape::Pitched, driver_3d(params), transfer_3d(params)) }
}

/// # Safety
/// As for [`driver_copy`].
unsafe fn transfer_3d(params: *const DriverCopy3D) -> Option<Transfer> {
    crate::hip::version().filter(|version| !version.has_narrow_driver_copies())?;
    // SAFETY: the caller vouches for it.
    let params = unsafe { params.cast::<DriverCopy3DOf<usize>>().as_ref() }?;
    let triple = |[x, y, z]: [usize; 3]| Triple { x, y, z };
    let size = triple(params.size);
    let [source, target] = params.ends.each_ref().map(|end| {
        end.memory.end(
            end.memory_type,
            layout(end.pitch, end.height),
            triple(end.at),
            size,
        )
    });
    Transfer::boxed(target?, source?, size)
}

impl Moves for Fill {
    fn shape(&self) -> Option<Shape> {
        Some(Shape::Fill)
    }

    fn transfer(&self) -> Option<Transfer> {
        let value = self.value.to_le_bytes();
        let value = value.get(..self.element_size as usize)?;
        let width = self.width.checked_mul(value.len())?;
        let pitch = if self.height == 1 { width } else { self.pitch };
        Transfer::fill_rows((self.address, pitch), value, width, self.height)
    }
}

/// # Safety
/// `params` is null, or points at the driver-style fill parameters of the loaded HIP.
#[inline]
pub unsafe fn driver_fill(params: *const DriverFill) -> Call<impl IntoIterator<Item = Operand>> {
    // SAFETY: the caller vouches for it.
    unsafe { moves(Shape::Fill, inside(params), fill_transfer(params)) }
}

/// # Safety
/// As for [`driver_fill`].
unsafe fn fill_transfer(params: *const DriverFill) -> Option<Transfer> {
    /// `HIP_MEMSET_NODE_PARAMS`.
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Before7(Address, usize, c_uint, c_uint, usize, usize);
    // SAFETY: the version says which structure it is.
    unsafe {
        if crate::hip::version()?.major >= 7 {
            return params.cast::<Fill>().as_ref()?.transfer();
        }
        let Before7(address, pitch, value, element_size, width, height) =
            *params.cast::<Before7>().as_ref()?;
        Fill {
            address,
            element_size,
            height,
            pitch,
            value,
            width,
        }
        .transfer()
    }
}

impl Moves for Node {
    fn shape(&self) -> Option<Shape> {
        match self.kind {
            Self::COPY => Some(Shape::Pitched),
            Self::FILL => Some(Shape::Fill),
            _ => None,
        }
    }

    fn transfer(&self) -> Option<Transfer> {
        // SAFETY: as for the operands.
        unsafe {
            match self.member(Self::COPY, 2).cast::<Copy3D>().as_ref() {
                Some(copy) => copy.transfer(),
                None => self
                    .member(Self::FILL, 0)
                    .cast::<Fill>()
                    .as_ref()?
                    .transfer(),
            }
        }
    }
}
