//! Opens ROCr and HIP in a child process, with no header and no link to either.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, ptr};

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};

pub type Pointer = *mut c_void;

/// Calls a C function that returns a status, found as a linked program finds it: through the
/// global scope, where omphip's wrappers come first. Gives `Err` with the status's name.
macro_rules! call {
    ($name:ident($($argument:expr => $type:ty),* $(,)?)) => {{
        let function = $crate::doctor::rocm::function::<
            unsafe extern "C" fn($($type),*) -> std::ffi::c_int,
        >(stringify!($name));
        function.and_then(|function| {
            $crate::doctor::rocm::checked(stringify!($name), function($($argument),*))
        })
    }};
}
pub(super) use call;

/// # Safety
/// `F` must be the type of the C function `name`.
pub unsafe fn function<F: Copy>(name: &str) -> Result<F, String> {
    // SAFETY: the caller vouches for the type, and no library is ever closed here.
    let found = unsafe { Library::this().get::<F>(name.as_bytes()).map(|f| *f) };
    found.map_err(|_| format!("this ROCm has no {name}"))
}

pub fn checked(call: &str, status: c_int) -> Result<(), String> {
    if status == 0 {
        return Ok(());
    }
    if !call.starts_with("hip") {
        return Err(format!("{call} failed with status {status:#x}"));
    }
    // SAFETY: this is the function's C type, and it returns a static string for any value.
    unsafe {
        let name =
            function::<unsafe extern "C" fn(c_int) -> *const libc::c_char>("hipGetErrorName")?;
        Err(CStr::from_ptr(name(status)).to_string_lossy().into_owned())
    }
}

/// Loads HIP, which brings its ROCr: the given one, or else the one that the loader finds.
pub fn load(hip: Option<&Path>) -> Result<(), String> {
    let names = ["", ".7", ".6", ".5"].map(|major| format!("libamdhip64.so{major}"));
    let root = env::var_os("ROCM_PATH").map(|root| Path::new(&root).join("lib"));
    let folders = [Some(PathBuf::new()), root, Some("/opt/rocm/lib".into())];
    let candidates: Vec<PathBuf> = match hip {
        Some(path) => vec![path.to_owned()],
        None => (folders.iter().flatten())
            .flat_map(|folder| names.iter().map(|name| folder.join(name)))
            .collect(),
    };
    let mut cause = "libamdhip64.so is not on the loader's path, under ROCM_PATH or in /opt/rocm; \
                     load your site's ROCm module"
        .to_owned();
    for path in &candidates {
        match open(path) {
            Ok(_) => return Ok(()),
            // A HIP that is there but lacks a dependency deserves the loader's own words.
            Err(error) if !error.starts_with(&*path.to_string_lossy()) || hip.is_some() => {
                cause = error;
            }
            Err(_) => {}
        }
    }
    Err(cause)
}

pub fn open(path: &Path) -> Result<&'static Library, String> {
    // SAFETY: these are the libraries that the user's programs load, and they stay loaded.
    match unsafe { Library::open(Some(path), RTLD_LAZY | RTLD_GLOBAL) } {
        Ok(library) => Ok(Box::leak(Box::new(library))),
        Err(error) => Err(std::error::Error::source(&error)
            .map_or_else(|| error.to_string(), ToString::to_string)),
    }
}

/// The real path of the file that defines `symbol` for `library`.
pub fn file_of(library: &Library, symbol: &str) -> Option<PathBuf> {
    // SAFETY: the symbol is only used as an address, and `dladdr` fills in a valid name or fails.
    unsafe {
        let address = *library.get::<Pointer>(symbol.as_bytes()).ok()?;
        let mut info: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(address, &mut info) == 0 {
            return None;
        }
        let name = OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes());
        Path::new(name).canonicalize().ok()
    }
}

#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Agent(u64);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Pool(u64);

/// ROCr's agents. OpenMP runtimes number their devices in the order of `gpus`.
pub struct Agents {
    pub cpus: Vec<Agent>,
    pub gpus: Vec<Agent>,
}

type Collect = extern "C" fn(u64, &mut Vec<u64>) -> c_int;

extern "C" fn collect(handle: u64, handles: &mut Vec<u64>) -> c_int {
    handles.push(handle);
    0
}

impl Agents {
    /// Starts ROCr.
    pub fn start() -> Result<Self, String> {
        const DEVICE_TYPE: u32 = 17;
        let mut handles = Vec::new();
        // SAFETY: these are the C signatures, and `handles` outlives the iteration.
        unsafe {
            call!(hsa_init())?;
            call!(hsa_iterate_agents(collect => Collect, &mut handles => &mut Vec<u64>))?;
        }
        let of_type = |wanted: u64| {
            let agents = handles.iter().copied().map(Agent);
            agents.filter(|a| a.number(DEVICE_TYPE) == wanted).collect()
        };
        let (cpus, gpus) = (of_type(0), of_type(1));
        Ok(Self { cpus, gpus })
    }
}

/// Room for any attribute that is asked for here. It stays zero if ROCr does not know it.
type Attribute = [u64; 16];

impl Agent {
    fn attribute(self, id: u32) -> Attribute {
        let mut value = Attribute::default();
        // SAFETY: this is the C signature, and the value has room.
        let _ = unsafe {
            call!(hsa_agent_get_info(self => Agent, id => u32, &mut value => &mut Attribute))
        };
        value
    }

    fn number(self, id: u32) -> u64 {
        self.attribute(id)[0]
    }

    fn text(self, id: u32) -> String {
        let bytes = self.attribute(id).map(u64::to_ne_bytes).concat();
        let text = CStr::from_bytes_until_nul(&bytes).unwrap_or_default();
        text.to_string_lossy().trim().to_owned()
    }

    pub fn architecture(self) -> String {
        self.text(0)
    }

    pub fn product(self) -> String {
        self.text(0xA009)
    }

    pub fn pci_address(self) -> String {
        let (domain, id) = (self.number(0xA00F), self.number(0xA006));
        let (bus, device, function) = (id >> 8, (id >> 3) & 0x1f, id & 7);
        format!("{domain:04x}:{bus:02x}:{device:02x}.{function}")
    }

    /// The coarse-grained pool, which is where OpenMP runtimes allocate device memory.
    pub fn device_pool(self) -> Result<Pool, String> {
        const SEGMENT: u32 = 0;
        const GLOBAL_FLAGS: u32 = 1;
        const COARSE_GRAINED: u64 = 4;
        let mut handles = Vec::new();
        // SAFETY: this is the C signature, and `handles` outlives the iteration.
        unsafe {
            call!(hsa_amd_agent_iterate_memory_pools(
                self => Agent, collect => Collect, &mut handles => &mut Vec<u64>
            ))?;
        }
        let mut global = handles
            .into_iter()
            .map(Pool)
            .filter(|p| p.number(SEGMENT) == 0);
        let coarse = global.find(|pool| pool.number(GLOBAL_FLAGS) & COARSE_GRAINED != 0);
        coarse.ok_or_else(|| "the GPU has no pool of device memory".into())
    }

    pub fn can_reach(self, pool: Pool) -> bool {
        let mut access = 0;
        // SAFETY: this is the C signature; attribute 0 is the access, an enum that is 0 for "never".
        let _ = unsafe {
            call!(hsa_amd_agent_memory_pool_get_info(
                self => Agent, pool => Pool, 0 => u32, &mut access => &mut u32
            ))
        };
        access != 0
    }

    pub fn owning(pointer: Pointer) -> Result<Self, String> {
        // `hsa_amd_pointer_info_t` as far as `agentOwner`. Its first member is its own size.
        let mut info = [0u64; 6];
        info[0] = size_of_val(&info) as u64;
        let none: Pointer = ptr::null_mut();
        // SAFETY: this is the C signature, and ROCr writes no more than the size given.
        unsafe {
            call!(hsa_amd_pointer_info(
                pointer => Pointer, &mut info => &mut [u64; 6],
                none => Pointer, none => Pointer, none => Pointer,
            ))?;
        }
        Ok(Self(info[5]))
    }
}

impl Pool {
    fn number(self, id: u32) -> u64 {
        let mut value = 0;
        // SAFETY: this is the C signature, and no attribute that is asked for is larger.
        let _ = unsafe {
            call!(hsa_amd_memory_pool_get_info(self => Pool, id => u32, &mut value => &mut u64))
        };
        value
    }

    pub fn size(self) -> u64 {
        self.number(2)
    }

    /// Allocates as LLVM's runtime does: from the pool, and open to each GPU that can reach it.
    pub fn allocate(self, size: usize, gpus: &[Agent]) -> Result<Pointer, String> {
        let peers: Vec<_> = gpus.iter().copied().filter(|g| g.can_reach(self)).collect();
        let mut block = ptr::null_mut();
        // SAFETY: these are the C signatures, and `peers` holds as many agents as is said.
        unsafe {
            call!(hsa_amd_memory_pool_allocate(
                self => Pool, size => usize, 0 => u32, &mut block => &mut Pointer
            ))?;
            call!(hsa_amd_agents_allow_access(
                peers.len() as u32 => u32, peers.as_ptr() => *const Agent,
                ptr::null() => *const u32, block => Pointer,
            ))?;
        }
        Ok(block)
    }
}

/// Makes `device` current, and allocates there with `hipMalloc`.
pub fn hip_allocate(device: c_int, size: usize) -> Result<Pointer, String> {
    let mut block = ptr::null_mut();
    // SAFETY: these are the C signatures.
    unsafe {
        call!(hipSetDevice(device => c_int))?;
        call!(hipMalloc(&mut block => &mut Pointer, size => usize))?;
    }
    Ok(block)
}
