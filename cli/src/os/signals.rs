//! Keeps signals the program's own, whether omphip becomes the program or stays as its parent.

use std::ffi::CStr;
use std::io;
use std::mem::zeroed;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use libc::{c_int, sigset_t};

/// What the caller had set for `SIGPIPE`. Rust changes it before `main`, and again at `exec`.
static INHERITED_SIGPIPE: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn note_sigpipe() {
        // SAFETY: ignoring a signal installs no code.
        let inherited = unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
        INHERITED_SIGPIPE.store(inherited, Relaxed);
    }
    note_sigpipe
};

pub fn restore_inherited(command: &mut Command) {
    // SAFETY: `signal` may be called between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGPIPE, INHERITED_SIGPIPE.load(Relaxed));
            Ok(())
        });
    }
}

/// Passes on to a child the signals that are sent to this process.
pub struct Forwarder {
    awaited: sigset_t,
}

impl Forwarder {
    /// Blocks the signals, before any thread starts, and has `command` undo that for itself.
    pub fn prepare(command: &mut Command) -> Self {
        // SAFETY: zeroed sets are valid and outlive the calls. The closure makes only calls that
        // are allowed between fork and exec.
        unsafe {
            let (mut awaited, mut inherited) = (zeroed(), zeroed());
            libc::sigfillset(&mut awaited);
            // The shell must see this process stop together with its child.
            for signal in [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU] {
                libc::sigdelset(&mut awaited, signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &awaited, &mut inherited);
            // While SIGCHLD is ignored, a child leaves no status.
            let inherited_sigchld = libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            command.pre_exec(move || {
                // SIGKILL cannot be passed on, yet it must not leave the program behind.
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                libc::signal(libc::SIGCHLD, inherited_sigchld);
                libc::pthread_sigmask(libc::SIG_SETMASK, &inherited, null_mut());
                Ok(())
            });
            Self { awaited }
        }
    }

    /// Waits until a signal comes or `patience` has passed, and passes the signal on if it was
    /// meant for the child. Returns the child's status once the child has ended.
    pub fn wait(&self, child: &mut Child, patience: Duration) -> io::Result<Option<ExitStatus>> {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        let child_id = child.id() as libc::pid_t;
        let patience = libc::timespec {
            tv_sec: patience.as_secs() as libc::time_t,
            tv_nsec: patience.subsec_nanos().into(),
        };
        // SAFETY: `info` is plain data that `sigtimedwait` fills in, and the other calls take no
        // pointer. The child has not been reaped, so its id is still its own.
        unsafe {
            let (own_id, session) = (libc::getpid(), libc::getsid(0));
            let mut info: libc::siginfo_t = zeroed();
            let signal = libc::sigtimedwait(&self.awaited, &mut info, &patience);
            // What the terminal or the child sends to the process group has reached the child
            // already. Only a hang-up goes to the leader of the session alone.
            let is_for_child = match info.si_code {
                ..=0 => ![child_id, own_id].contains(&info.si_pid()),
                _ => signal == libc::SIGHUP && session == own_id,
            };
            if signal > 0 && is_for_child {
                libc::kill(child_id, signal);
            }
        }
        child.try_wait()
    }
}

/// Sends a signal to one process.
pub fn send(pid: u32, signal: c_int) {
    // To `kill`, zero and negative numbers mean whole groups of processes.
    if let Ok(pid @ 1..) = libc::pid_t::try_from(pid) {
        // SAFETY: `kill` takes no pointer.
        unsafe { libc::kill(pid, signal) };
    }
}

/// Such as "segmentation fault".
pub fn description(signal: c_int) -> String {
    // SAFETY: `strsignal` returns a C string that stays valid until this thread calls it again.
    let description = unsafe { CStr::from_ptr(libc::strsignal(signal)) };
    description.to_string_lossy().to_lowercase()
}

/// Ends by the signal that ended the program, leaving the program's core file alone.
pub fn die_of(signal: c_int) -> ! {
    // SAFETY: the set is initialised before use, and the calls affect only this process.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(signal, libc::SIG_DFL);
        let mut only: sigset_t = zeroed();
        libc::sigemptyset(&mut only);
        libc::sigaddset(&mut only, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &only, null_mut());
        libc::raise(signal);
    }
    std::process::exit(128 + signal)
}
