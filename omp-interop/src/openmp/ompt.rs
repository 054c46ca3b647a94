//! The parts of OpenMP's tool interface that the checker asks about.

use crate::base::ids::Address;
use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// `ompt_get_task_info`. The tool's word for a task is an `ompt_data_t`.
pub type GetTaskInfo = unsafe extern "C" fn(
    c_int,
    *mut c_int,
    *mut *mut u64,
    *mut Address,
    *mut Address,
    *mut c_int,
) -> c_int;

/// Zero unless the shim is LLVM's tool, and is told of tasks.
static GET_TASK_INFO: AtomicUsize = AtomicUsize::new(0);
static REPORTS_BLOCKS: AtomicBool = AtomicBool::new(false);

/// # Safety
/// The function stays callable until `None` is set.
pub unsafe fn set_task_source(function: Option<GetTaskInfo>) {
    GET_TASK_INFO.store(function.map_or(0, |function| function as usize), Relaxed);
}

pub fn reports_tasks() -> bool {
    GET_TASK_INFO.load(Relaxed) != 0
}

/// The word that the shim stored for the task that this thread is running, or zero.
pub fn current_task() -> u64 {
    let (mut task, mut kind) = (null_mut(), 0);
    // SAFETY: the address is zero or what `set_task_source` was given. The runtime leaves out the
    // results that have a null pointer, and `task` then points into the task, which is running.
    unsafe {
        let get = std::mem::transmute::<usize, Option<GetTaskInfo>>(GET_TASK_INFO.load(Relaxed));
        get.map(|get| {
            get(
                0,
                &raw mut kind,
                &raw mut task,
                null_mut(),
                null_mut(),
                null_mut(),
            )
        });
        task.as_ref().copied().unwrap_or(0)
    }
}

/// libomptarget has reported an allocation, and so will report every one.
pub fn note_block_report() {
    REPORTS_BLOCKS.store(true, Relaxed);
}

/// Whether blocks that enter and leave LLVM's cache are seen.
pub fn reports_blocks() -> bool {
    REPORTS_BLOCKS.load(Relaxed)
}
