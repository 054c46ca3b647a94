//! MPI's calls as values. Only the checker, the report and `OMPHIP_ASYNC=ordered` ever see one.

mod call;
pub mod library;
mod table;

pub use call::{Call, Part};
pub use table::{Form, Function};
