//! Answers the ioctls of `/dev/kfd`.

use std::ffi::c_void;
use std::time::Duration;

use sim_shader::{LDS_APERTURE, SCRATCH_APERTURE, wall_clock};

use crate::driver::{Driver, Machine};
use crate::settings::Settings;
use crate::{Errno, abi, memory, topology};

/// A Vega GPU's `GB_ADDR_CONFIG`, from which ROCr lays out images.
const ADDRESS_CONFIG: u32 = 0x2a11_4042;

fn gpu(gpu_id: u32) -> Result<usize, Errno> {
    topology::gpu_index(Settings::get(), gpu_id).ok_or(libc::EINVAL)
}

/// # Safety
/// `first` must be valid for `count` elements, unless there are none.
unsafe fn array<'a, T>(first: *mut T, count: u32) -> &'a mut [T] {
    if count == 0 {
        return &mut [];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts_mut(first, count as usize) }
}

/// # Safety
/// `argument` must point to the structure of ioctl `number`, and its pointers to their arrays.
pub unsafe fn answer(
    driver: &'static Driver,
    number: u8,
    argument: *mut c_void,
) -> Result<(), Errno> {
    macro_rules! argument {
        ($layout:ty) => {
            // SAFETY: the caller's promise.
            unsafe { &mut *argument.cast::<$layout>() }
        };
    }
    let is_modern = Settings::get().modern;
    match number {
        abi::GET_VERSION => {
            *argument!([u32; 2]) = if is_modern {
                abi::MODERN_VERSION
            } else {
                abi::OLD_VERSION
            }
        }
        abi::GET_CLOCK_COUNTERS => {
            *argument!(abi::ClockCounters) = abi::ClockCounters {
                counters: [wall_clock(), crate::clock(), crate::clock()],
                frequency: 1_000_000_000,
            };
        }
        abi::GET_APERTURES => {
            let list = argument!(abi::Array<abi::Apertures>);
            let gpus = Settings::get().gpus as u32;
            // SAFETY: the caller's promise.
            describe_apertures(unsafe { array(list.first, list.count.min(gpus)) });
            list.count = gpus;
        }
        abi::GET_TILE_CONFIG => {
            let config = argument!(abi::TileConfig);
            config.table_lengths = [0; 2];
            config.address_config = ADDRESS_CONFIG;
        }
        abi::SET_XNACK_MODE => {
            let (mode, memory) = (argument!(i32), &mut driver.machine().memory);
            // A negative mode asks for the present one.
            if *mode >= 0 {
                memory.set_xnack(*mode > 0)?;
            }
            *mode = memory.has_xnack().into();
        }

        abi::ALLOCATE => {
            let request = argument!(abi::Allocate);
            driver
                .machine()
                .memory
                .allocate(gpu(request.gpu_id)?, request)?;
        }
        abi::FREE => driver.machine().memory.free(*argument!(u64))?,
        abi::MAP | abi::UNMAP => {
            let request = argument!(abi::Map);
            let mut machine = driver.machine();
            // SAFETY: the caller's promise.
            for &mut gpu_id in unsafe { array(request.gpu_ids, request.count) } {
                machine
                    .memory
                    .set_mapped(request.handle, gpu(gpu_id)?, number == abi::MAP)?;
            }
            request.done = request.count;
        }
        abi::AVAILABLE_MEMORY => {
            let request = argument!(abi::AvailableMemory);
            request.bytes = driver.machine().memory.vram_available(gpu(request.gpu_id)?);
        }
        abi::IPC_EXPORT => driver.machine().memory.export(argument!(abi::IpcExport))?,
        abi::IPC_IMPORT => driver.machine().memory.import(argument!(abi::IpcImport))?,
        abi::EXPORT_DMABUF => driver
            .machine()
            .memory
            .export_dmabuf(argument!(abi::ExportDmabuf))?,
        abi::IMPORT_DMABUF => driver
            .machine()
            .memory
            .import_dmabuf(argument!(abi::ImportDmabuf))?,
        abi::DMABUF_INFO => memory::describe_dmabuf(argument!(abi::DmabufInfo))?,
        abi::SVM if is_modern => {
            let request = argument!(abi::Svm);
            // SAFETY: the caller's promise.
            let list = unsafe { array(argument.cast::<abi::Svm>().add(1).cast(), request.count) };
            driver.machine().memory.svm(request, list)?;
        }

        abi::CREATE_QUEUE => {
            let request = argument!(abi::CreateQueue);
            driver.start_queue_thread();
            let Machine { memory, queues } = &mut *driver.machine();
            queues.create(gpu(request.gpu_id)?, request, memory.physical())?;
            driver.wake_queues();
        }
        abi::UPDATE_QUEUE => driver
            .machine()
            .queues
            .update(argument!(abi::UpdateQueue))?,
        abi::DESTROY_QUEUE => driver.machine().queues.destroy(*argument!(u32))?,

        abi::CREATE_EVENT => {
            let request = argument!(abi::CreateEvent);
            let id = driver
                .events
                .create(request.kind, request.auto_reset != 0)?;
            (request.event_id, request.slot, request.trigger_data) = (id, id, id);
            // Non-zero tells the caller that the event has a slot in the page that it allocated.
            request.page_offset = u64::from(request.kind == abi::EVENT_SIGNAL);
        }
        abi::DESTROY_EVENT => driver.events.destroy(*argument!(u32))?,
        abi::SET_EVENT => {
            driver.events.set(*argument!(u32))?;
            // The host changed a signal, and a barrier packet may be waiting for that.
            driver.wake_queues();
        }
        abi::RESET_EVENT => driver.events.reset(*argument!(u32))?,
        abi::WAIT_EVENTS => {
            let request = argument!(abi::WaitEvents);
            // Doorbells are plain stores, so this is the first sure sign of new work.
            driver.wake_queues();
            let timeout = Duration::from_millis(request.timeout_ms.into());
            // SAFETY: the caller's promise.
            let wanted = unsafe { array(request.events, request.count) };
            request.timed_out = u32::from(!driver.events.wait(
                wanted,
                request.wait_for_all != 0,
                timeout,
            )?);
        }

        // Memory is always coherent, and the shader core keeps scratch and traps to itself.
        abi::ACQUIRE_VM
        | abi::SET_MEMORY_POLICY
        | abi::SET_SCRATCH_BACKING
        | abi::SET_TRAP_HANDLER
        | abi::SET_CU_MASK => {}
        // ROCr probes for these, and does without.
        abi::SVM | abi::RUNTIME_ENABLE | abi::DEBUG_TRAP => return Err(libc::EINVAL),
        _ => crate::stop(format_args!("not modelled: driver ioctl {number:#04x}")),
    }
    Ok(())
}

fn describe_apertures(list: &mut [abi::Apertures]) {
    let four_gib_from = |base: u64| [base, base + u64::from(u32::MAX)];
    for (gpu, apertures) in list.iter_mut().enumerate() {
        *apertures = abi::Apertures {
            lds: four_gib_from(LDS_APERTURE),
            scratch: four_gib_from(SCRATCH_APERTURE),
            gpu_vm: [0x1_0000, (1 << 47) - 1],
            gpu_id: topology::gpu_id(gpu),
        };
    }
}
