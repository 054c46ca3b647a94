//! The C symbols that libomphip.so exports.
