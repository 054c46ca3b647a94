//! How a wrapper is defined and exported.

/// Exports `$function` as `$name@$version`, a version that `versions.map` lists. A program that
/// was linked against the real library binds to it; `dlsym` and weak references do not.
/// The name is an alias, so `$function` must be defined in the module that exports it.
macro_rules! export {
    ($name:ident @ $version:literal = $function:path) => {
        export!(@symbol concat!("\"", stringify!($name), "@", $version, "\""), $function);
    };
    (@symbol $symbol:expr, $function:path) => {
        std::arch::global_asm!(
            concat!(".globl ", $symbol),
            concat!(".type ", $symbol, ", @function"),
            concat!(".set ", $symbol, ", {}"),
            sym $function,
        );
    };
}

/// Defines and exports one wrapper for each row:
///
/// ```text
/// "version" name [+ "version of its _spt twin"] (arguments) call [, |forward| detour [, if condition]];
/// ```
///
/// The call is built with `omp_interop::hip::call`. Where the condition holds, the detour runs in
/// place of the real call, after the operands have been adopted. In both, `DEFAULT` is the stream of
/// a function that names none, and a twin's streams are the thread's own where they are null.
macro_rules! hip_wrappers {
    ($(
        $version:literal $name:ident $(+ $twin:literal)? ($($arguments:tt)*) $call:expr
        $(, |$forward:ident| $detour:expr $(, if $condition:expr)?)?;
    )*) => {$(
        hip_wrappers!(@row [$($twin)?] $version $name {
            ($($arguments)*) $call, [$($forward, $detour, true $(&& $condition)?)?]
        });
    )*};
    (@row [$($twin:literal)?] $version:literal $name:ident $rest:tt) => {
        #[allow(non_snake_case)]
        pub(super) mod $name {
            use super::*;
            hip_wrappers!(@wrapper stringify!($name), $version, Stream::NULL, std::convert::identity, $rest);
            $(pub mod spt {
                use super::super::*;
                hip_wrappers!(@wrapper concat!(stringify!($name), "_spt"), $twin, Stream::PER_THREAD, Argument::per_thread, $rest);
            })?
        }
    };
    (@wrapper $name:expr, $version:literal, $default:expr, $resolve:path, {
        ($($argument:ident: $type:ty),*) $call:expr, [$($forward:ident, $detour:expr, $condition:expr)?]
    }) => {
        type Real = unsafe extern "C-unwind" fn($($type),*) -> Status;
        const DEFAULT: Stream = $default;
        static ROW: Wrapper = Wrapper::new(omp_interop::c_name!($name), omp_interop::c_name!($version));

        #[inline(always)]
        #[allow(clippy::nonminimal_bool)]
        fn needs_detour() -> bool {
            false $(|| $condition)?
        }

        #[cold]
        #[inline(never)]
        #[allow(unused_variables, clippy::too_many_arguments)]
        unsafe extern "C-unwind" fn in_full($($argument: $type),*) -> Status {
            // SAFETY: the row has the real function's type. The program vouches for the arguments,
            // and nothing reads through one that HIP would not read through.
            unsafe {
                let real_call = move |real, request: Option<&Undirected>| {
                    let real = std::mem::transmute::<usize, Real>(real);
                    real($(request.map_or($argument, |request| $argument.undirected(request))),*)
                };
                $(let $argument = $resolve($argument);)*
                let detour = hip_wrappers!(@detour $($forward, $detour)?);
                ROW.call($call.by_default_on(DEFAULT), &real_call, (detour, needs_detour))
            }
        }

        #[allow(unused_variables, clippy::too_many_arguments)]
        pub unsafe extern "C-unwind" fn wrapper($($argument: $type),*) -> Status {
            // SAFETY: as above.
            unsafe {
                let describe = || {
                    $(let $argument = $resolve($argument);)*
                    $call.by_default_on(DEFAULT)
                };
                match ROW.shortcut(describe).filter(|_| !needs_detour()) {
                    Some(real) => std::mem::transmute::<usize, Real>(real)($($argument),*),
                    None => in_full($($argument),*),
                }
            }
        }
        export!(@symbol concat!("\"", $name, "@", $version, "\""), wrapper);
    };
    (@detour) => { &|forward: Forward<'_>| forward() };
    (@detour $forward:ident, $detour:expr) => { &|$forward: Forward<'_>| $detour };
}

/// The definition of `$name@$version` that the shim's export hides, as a `$type`.
macro_rules! next {
    ($name:ident @ $version:literal as $type:ty) => {{
        use omp_interop::loader::binding::Next;
        static NEXT: Next = Next::new(omp_interop::c_name!($name), omp_interop::c_name!($version));
        omp_interop::entry::wrapper::find_next(&NEXT)
            .map(|real| std::mem::transmute::<usize, $type>(real))
    }};
}

/// In a second copy of omphip, returns what this API function gives in the copy that does the work.
macro_rules! defer_to_first_copy {
    ($name:ident($($argument:ident),*)) => {
        if let Some(first) = omp_interop::entry::life::in_first_copy(omp_interop::c_name!($name)) {
            // SAFETY: the other copy's function has this one's type, and the arguments are the caller's.
            #[allow(unused_unsafe, clippy::missing_transmute_annotations)]
            return unsafe {
                let first: unsafe extern "C" fn($(defer_to_first_copy!(@type $argument)),*) -> _ = std::mem::transmute(first);
                first($($argument),*)
            };
        }
    };
    (@type $argument:ident) => { _ };
}
