//! Listing the topology's directories, which exist on no disk. The caller gets a real stream on
//! `/`, so that every other function accepts it, and `readdir` answers with our names.

use std::ffi::{c_char, c_int};
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use libc::{DIR, dirent64};

use super::{below_topology, fail, next, text};
use crate::lock;
use crate::topology::Topology;

struct Listing {
    stream: usize,
    entries: Vec<dirent64>,
    position: usize,
}

static LISTINGS: Mutex<Vec<Listing>> = Mutex::new(Vec::new());
/// The length of `LISTINGS`, which spares other streams the lock.
static OPEN: AtomicUsize = AtomicUsize::new(0);

fn entry(name: &str) -> dirent64 {
    let mut d_name = [0; 256];
    for (to, from) in d_name.iter_mut().zip(name.bytes()) {
        *to = from as c_char;
    }
    dirent64 {
        d_ino: 1,
        d_off: 0,
        d_reclen: size_of::<dirent64>() as u16,
        d_type: libc::DT_UNKNOWN,
        d_name,
    }
}

/// The next entry, or null at the end; none if the stream is not ours.
fn next_entry(stream: *mut DIR) -> Option<*mut dirent64> {
    let mut listings = (OPEN.load(SeqCst) > 0).then(|| lock(&LISTINGS))?;
    let listing = listings
        .iter_mut()
        .find(|listing| listing.stream == stream.addr())?;
    listing.position += 1;
    Some(
        listing
            .entries
            .get_mut(listing.position - 1)
            .map_or(ptr::null_mut(), ptr::from_mut),
    )
}

#[unsafe(no_mangle)]
unsafe extern "C" fn opendir(path: *const c_char) -> *mut DIR {
    // SAFETY: both paths are C strings, and the signature is the C library's.
    let open =
        |path| unsafe { next!(c"opendir", unsafe extern "C" fn(*const c_char) -> *mut DIR)(path) };
    // SAFETY: the caller passes a C string.
    let Some(directory) = unsafe { text(path) }.and_then(below_topology) else {
        return open(path);
    };
    let entries: Vec<_> = Topology::get()
        .entries(directory)
        .into_iter()
        .map(entry)
        .collect();
    if entries.is_empty() {
        return fail(libc::ENOENT, ptr::null_mut());
    }
    let stream = open(c"/".as_ptr());
    if !stream.is_null() {
        let mut listings = lock(&LISTINGS);
        listings.push(Listing {
            stream: stream.addr(),
            entries,
            position: 0,
        });
        OPEN.store(listings.len(), SeqCst);
    }
    stream
}

#[unsafe(no_mangle)]
unsafe extern "C" fn readdir64(stream: *mut DIR) -> *mut dirent64 {
    // SAFETY: the stream is the caller's own, and the signature is the C library's.
    next_entry(stream).unwrap_or_else(|| unsafe {
        next!(
            c"readdir64",
            unsafe extern "C" fn(*mut DIR) -> *mut dirent64
        )(stream)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn readdir(stream: *mut DIR) -> *mut dirent64 {
    // SAFETY: the two are one function on 64-bit Linux.
    unsafe { readdir64(stream) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn closedir(stream: *mut DIR) -> c_int {
    if OPEN.load(SeqCst) > 0 {
        let mut listings = lock(&LISTINGS);
        listings.retain(|listing| listing.stream != stream.addr());
        OPEN.store(listings.len(), SeqCst);
    }
    // SAFETY: the stream is the caller's own, and the signature is the C library's.
    unsafe { next!(c"closedir", unsafe extern "C" fn(*mut DIR) -> c_int)(stream) }
}
