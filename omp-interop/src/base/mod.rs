//! What every layer needs: identifiers, messages, settings, and the state of the process and of
//! the thread.

pub mod footprint;
pub mod fork_local;
pub mod gaps;
pub mod heap;
pub mod ids;
pub mod kernel;
pub mod messages;
pub mod process;
pub mod published;
pub mod settings;
pub mod system;
pub mod thread;
