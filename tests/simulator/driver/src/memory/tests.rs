use sim_shader::Fault;

use super::*;

const VRAM: u32 = abi::MEMORY_VRAM | abi::MEMORY_WRITABLE;
const CAP: u64 = 1 << 20;

fn settings() -> Settings {
    Settings {
        gpus: 2,
        large_bar: false,
        vram_bytes: CAP,
        ..Settings::default()
    }
}

pub fn space() -> AddressSpace {
    AddressSpace::new(settings()).unwrap()
}

fn allocate(
    space: &mut AddressSpace,
    address: u64,
    size: u64,
    flags: u32,
    user: u64,
) -> Result<u64, Errno> {
    let mut request = abi::Allocate {
        address,
        size,
        handle: 0,
        mmap_offset: user,
        gpu_id: 0,
        flags,
    };
    space.allocate(0, &mut request)?;
    space.set_mapped(request.handle, 0, true)?;
    Ok(request.handle)
}

/// Writable VRAM of GPU 0, mapped there.
pub fn vram(space: &mut AddressSpace, address: u64, size: u64) -> u64 {
    allocate(space, address, size, VRAM, 0).unwrap()
}

/// Stands for the address range that a runtime reserves, or for a program's own memory.
fn host_page() -> physical::Window {
    let file = anonymous_file(c"page").unwrap();
    file.set_len(PAGE).unwrap();
    physical::Window::new(
        &file,
        Extent {
            offset: 0,
            size: PAGE,
        },
    )
    .unwrap()
}

fn import(space: &mut AddressSpace, address: u64, share: [u32; 4]) -> Result<u64, Errno> {
    let mut request = abi::IpcImport {
        handle: 0,
        address,
        mmap_offset: 0,
        share,
        gpu_id: 0,
        flags: 0,
    };
    space.import(&mut request)?;
    space.set_mapped(request.handle, 1, true)?;
    Ok(request.handle)
}

#[test]
fn a_gpu_reaches_only_what_is_mapped_on_it() {
    let mut space = space();
    let handle = vram(&mut space, 0x10000, PAGE);
    space.view(0).store32(0x10ffc, 7).unwrap();
    assert_eq!(
        space.view(0).load32(0x11000),
        Err(Fault {
            address: 0x11000,
            write: false
        })
    );
    assert!(!space.view(1).is_present(0x10ffc));
    space.set_mapped(handle, 1, true).unwrap();
    space.set_mapped(handle, 0, false).unwrap();
    assert_eq!(space.view(1).load32(0x10ffc), Ok(7));
    assert!(!space.view(0).is_present(0x10ffc));
    space.free(handle).unwrap();
    assert!(!space.view(1).is_present(0x10ffc));
    assert_eq!(space.free(handle), Err(libc::EINVAL));
}

#[test]
fn read_only_memory_faults_on_writing() {
    let mut space = space();
    allocate(&mut space, 0x10000, PAGE, abi::MEMORY_VRAM, 0).unwrap();
    assert_eq!(space.view(0).load32(0x10000), Ok(0));
    assert_eq!(
        space.view(0).store32(0x10000, 1),
        Err(Fault {
            address: 0x10000,
            write: true
        })
    );
}

#[test]
fn vram_is_capped_for_each_gpu_and_comes_back_cleared() {
    let mut space = space();
    let handle = vram(&mut space, 0x10_0000, CAP);
    space.view(0).store32(0x10_0000, 7).unwrap();
    assert_eq!(allocate(&mut space, 0x10000, 1, VRAM, 0), Err(libc::ENOMEM));
    assert_eq!([space.vram_available(0), space.vram_available(1)], [0, CAP]);
    space.free(handle).unwrap();
    vram(&mut space, 0x10_0000, CAP);
    assert_eq!(space.view(0).load32(0x10_0000), Ok(0));
}

#[test]
fn a_small_bar_has_no_vram_for_the_cpu() {
    assert_eq!(
        allocate(&mut space(), 0x10000, PAGE, VRAM | abi::MEMORY_PUBLIC, 0),
        Err(libc::EINVAL)
    );
}

#[test]
fn a_copy_runs_across_buffers_into_pinned_pages() {
    let mut space = space();
    let page = host_page();
    let pinned = abi::MEMORY_USERPTR | abi::MEMORY_WRITABLE;
    assert_eq!(
        allocate(&mut space, 0x20000, PAGE, pinned, PAGE),
        Err(libc::EFAULT)
    );
    allocate(&mut space, 0x20000, PAGE, pinned, page.address).unwrap();
    vram(&mut space, 0x10000, PAGE);
    vram(&mut space, 0x11000, PAGE);
    space.view(0).fill(0x10ffd, [1, 2, 3, 4], 6).unwrap();
    space.view(0).copy(0x20000, 0x10ffc, 8).unwrap();
    // SAFETY: the page is mapped.
    let copied = unsafe { *(page.address as *const [u8; 8]) };
    assert_eq!(copied, [0, 1, 2, 3, 4, 1, 2, 0]);
}

#[test]
fn an_import_keeps_a_freed_buffer_alive_and_counted() {
    let (mut exporter, mut importer, reserved) = (space(), space(), host_page());
    let handle = vram(&mut exporter, 0x10000, PAGE);
    let mut request = abi::IpcExport {
        handle,
        share: [0; 4],
        gpu_id: 0,
        flags: 0,
    };
    exporter.export(&mut request).unwrap();
    let imported = import(&mut importer, reserved.address, request.share).unwrap();
    exporter.view(0).store32(0x10000, 7).unwrap();
    exporter.free(handle).unwrap();
    assert_eq!(importer.view(1).load32(reserved.address), Ok(7));
    assert_eq!(
        [exporter.vram_in_use(0), importer.vram_in_use(0)],
        [PAGE, 0]
    );
    importer.free(imported).unwrap();
    assert_eq!(exporter.vram_in_use(0), 0);
    for stale in [request.share, [0; 4]] {
        assert_eq!(
            import(&mut importer, reserved.address, stale),
            Err(libc::EINVAL)
        );
    }
}

#[test]
fn with_xnack_a_gpu_reaches_the_host_pages_that_the_cpu_can() {
    assert_eq!(space().set_xnack(true), Err(libc::EPERM));
    let apu = Settings {
        apu: true,
        ..settings()
    };
    let (mut space, page) = (AddressSpace::new(apu).unwrap(), host_page());
    // SAFETY: the page is this test's own, and no reference points into it.
    let protect = |access| unsafe { libc::mprotect(page.address as *mut _, PAGE as usize, access) };
    assert!(!space.view(0).is_present(page.address));
    space.set_xnack(true).unwrap();
    space.view(0).store32(page.address + 8, 7).unwrap();
    protect(libc::PROT_READ);
    assert_eq!(space.view(1).load32(page.address + 8), Ok(7));
    assert!(space.view(0).store32(page.address, 7).is_err());
    // Another GPU's VRAM stays out of reach, although the CPU has it mapped.
    let handle = vram(&mut space, page.address, PAGE);
    assert!(!space.view(1).is_present(page.address));
    space.free(handle).unwrap();
    protect(libc::PROT_NONE);
    assert!(!space.view(0).is_present(page.address));
}

#[test]
fn the_ledger_counts_a_shared_buffer_once_until_its_last_holder_leaves() {
    let file = anonymous_file(c"ledger").unwrap();
    let path = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&file));
    let mut ledger = Ledger::open(path.as_ref()).unwrap();
    let claims = [1, 2, 4].map(|pages| ledger.claim(1, pages * PAGE, 8 * PAGE).unwrap().unwrap());
    assert_eq!(ledger.claim(1, 2 * PAGE, 8 * PAGE).unwrap(), None);
    ledger.hold(claims[1]).unwrap();
    ledger.leave(claims[1]).unwrap();
    assert_eq!([ledger.in_use(0), ledger.in_use(1)], [0, 7 * PAGE]);
    ledger.leave(claims[1]).unwrap();
    assert_eq!(ledger.in_use(1), 5 * PAGE);
}
