//! Safe forms of the few C library calls that the standard library lacks.

use super::ids::Address;
use std::io;
use std::marker::PhantomData;

/// Puts the thread's `errno` back when dropped.
pub struct KeepErrno(libc::c_int, PhantomData<*const ()>);

impl KeepErrno {
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        // SAFETY: the location is the calling thread's, and always valid.
        Self(unsafe { *libc::__errno_location() }, PhantomData)
    }
}

impl Drop for KeepErrno {
    fn drop(&mut self) {
        // SAFETY: as in `new`.
        unsafe { *libc::__errno_location() = self.0 };
    }
}

/// The kernel's number for a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadId(pub libc::pid_t);

impl ThreadId {
    pub fn current() -> Self {
        Self(rustix::thread::gettid().as_raw_nonzero().get())
    }

    /// Whether the calling thread is the one that runs `main`.
    pub fn is_the_first() -> bool {
        thread_local! {
            static IS_FIRST: bool = ThreadId::current().0 as u32 == std::process::id();
        }
        IS_FIRST.with(|&is_first| is_first)
    }

    pub fn is_alive(self) -> bool {
        // SAFETY: signal 0 is never delivered; the call only looks the thread up.
        unsafe { libc::syscall(libc::SYS_tgkill, std::process::id(), self.0, 0) == 0 }
    }
}

/// Starts a thread for good, and tells whether that worked.
pub fn spawn(work: &'static (dyn Fn() + Sync)) -> bool {
    // SAFETY: the work lives for ever.
    unsafe { start(Box::leak(Box::new(work))) }.is_some()
}

/// Runs `work` on a new thread and waits for it. False if no thread could be started.
pub fn on_another_thread(work: &(dyn Fn() + Sync)) -> bool {
    // SAFETY: the thread is joined, once, while the work still lives.
    unsafe { start(&work).map(|thread| libc::pthread_join(thread, std::ptr::null_mut())) }.is_some()
}

/// The thread takes none of the program's signals. The standard library's way to start one calls
/// `dlsym`, which would wait for the loader's lock.
///
/// # Safety
/// `work` outlives the thread.
unsafe fn start(work: &&(dyn Fn() + Sync)) -> Option<libc::pthread_t> {
    extern "C" fn run(work: *mut libc::c_void) -> *mut libc::c_void {
        // SAFETY: the name is a short string, and `start` has passed such a reference.
        let work = unsafe {
            libc::pthread_setname_np(libc::pthread_self(), c"omphip".as_ptr());
            *work.cast::<&(dyn Fn() + Sync)>()
        };
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        std::ptr::null_mut()
    }
    let work = std::ptr::from_ref(work).cast_mut().cast();
    // SAFETY: the sets and the handle are plain data, for which zeros are valid.
    unsafe {
        let (mut all, mut earlier, mut thread) = std::mem::zeroed();
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const all, &raw mut earlier);
        let status = libc::pthread_create(&raw mut thread, std::ptr::null(), run, work);
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const earlier, std::ptr::null_mut());
        (status == 0).then_some(thread)
    }
}

/// Flushes C's streams, and ends the process without running any more exit handlers.
pub fn exit_now(status: u8) -> ! {
    // SAFETY: a null stream stands for all of them.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(status.into())
    }
}

/// Ends the process from any point of its run. To flush C's streams could wait for another thread.
pub fn exit_without_flushing(status: u8) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status.into()) }
}

/// False until the C library has initialised itself, as in a program's `preinit_array`.
pub fn has_environment() -> bool {
    unsafe extern "C" {
        static environ: *const *const libc::c_char;
    }
    // SAFETY: only the pointer itself is read.
    !unsafe { environ }.is_null()
}

/// As many of these bytes as can be read, at an address that may not be mapped. The kernel refuses
/// device memory, even where the CPU has it mapped.
pub fn read_memory(address: Address, length: usize) -> Vec<u8> {
    let mut bytes = vec![0_u8; length];
    let span = |iov_base| libc::iovec {
        iov_base,
        iov_len: length,
    };
    let (local, remote) = (span(bytes.as_mut_ptr().cast()), span(address.as_ptr()));
    // SAFETY: `local` describes `bytes`, and the kernel checks `remote`.
    let read = unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) };
    bytes.truncate(usize::try_from(read).unwrap_or(0));
    bytes
}

/// Whether the byte at `address` can be read. It is taken to be where the kernel will not say.
pub fn is_readable(address: Address) -> bool {
    !read_memory(address, 1).is_empty()
        || io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
}
