//! The runtimes that omphip knows. A library is named by the start of its soname.

pub const HIP: &str = "libamdhip64";
/// It runs on HIP, so its memory needs no record. Its zero-copy maps are like any other's.
pub const CRAY: &str = "libcrayacc";
pub const ROCR: &str = "libhsa-runtime64";

/// What omphip must know about one OpenMP offload runtime.
pub struct Description {
    pub name: &'static str,
    /// The library that runs parallel regions and tasks.
    pub host_library: &'static str,
    /// The library that exports `omp_target_alloc` and the other device routines.
    pub routines_library: &'static str,
    /// The libraries that call ROCr. A program that never offloads loads none of them.
    pub offload_libraries: &'static [&'static str],
    /// The runtime starts with the first offload image and ends with the last, and its routines
    /// crash outside that time. It loads an image on a device at the first target construct.
    pub lives_with_its_images: bool,
    /// It keeps freed blocks for reuse, so that ROCr does not see every free.
    pub caches_blocks: bool,
    /// It puts the arrays that one construct maps into one block.
    pub packs_maps: bool,
    /// Its devices are ROCr's GPUs in order, except for GPUs whose architecture it does not know.
    pub numbers_gpus_as_rocr: bool,
}

const OPENMP: [Description; 2] = [
    Description {
        name: "LLVM",
        host_library: "libomp.",
        routines_library: "libomptarget",
        offload_libraries: &["libomptarget", "libLLVMOffload"],
        lives_with_its_images: true,
        caches_blocks: true,
        packs_maps: false,
        numbers_gpus_as_rocr: false,
    },
    Description {
        name: "GCC",
        host_library: "libgomp.",
        routines_library: "libgomp.",
        offload_libraries: &["libgomp-plugin-gcn"],
        lives_with_its_images: false,
        caches_blocks: false,
        packs_maps: true,
        numbers_gpus_as_rocr: true,
    },
];

/// An OpenMP offload runtime: one row of the table above.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Runtime(u8);

impl Runtime {
    /// libomptarget, which clang, flang and AMD's compilers use.
    pub const LLVM: Self = Self(0);
    /// libgomp, which serves GCC's OpenMP and OpenACC.
    pub const GCC: Self = Self(1);
    pub const COUNT: usize = OPENMP.len();

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT).map(Self::at)
    }

    /// The runtime whose [`Self::index`] this is.
    pub const fn at(index: usize) -> Self {
        assert!(index < Self::COUNT);
        Self(index as u8)
    }

    /// A number below [`Self::COUNT`], for arrays that have an element for each runtime.
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    pub const fn description(self) -> &'static Description {
        &OPENMP[self.index()]
    }
}

impl Description {
    pub fn libraries(&self) -> impl Iterator<Item = &'static str> {
        let offload = self.offload_libraries.iter().copied();
        [self.host_library, self.routines_library]
            .into_iter()
            .chain(offload)
    }
}

/// The libraries of every OpenMP runtime.
pub fn openmp_libraries() -> impl Iterator<Item = &'static str> {
    OPENMP.iter().flat_map(Description::libraries)
}

/// A path as an entry of `HSA_TOOLS_LIB`, in which spaces, quotes and backslashes have a meaning.
pub fn escaped_for_rocr(path: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::new();
    for &byte in path {
        if b" \"\\".contains(&byte) {
            escaped.push(b'\\');
        }
        escaped.push(byte);
    }
    escaped
}
