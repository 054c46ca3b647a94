//! The omphip command.
