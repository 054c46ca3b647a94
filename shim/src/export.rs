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
/// "symbol version" name(arguments) timing [=> effect], operands [=> action] [, condition => |forward| detour];
/// ```
///
/// The effect is what the call means for the order of work, which only the checker needs.
/// The operands are the pointers that HIP will look up. Where the condition holds, the detour
/// runs in place of the real call, after the operands have been adopted. The action says what
/// a fill or copy moves, and is looked at only where maps can be zero-copy.
macro_rules! hip_wrappers {
    ($(
        $version:literal $name:ident($($argument:ident: $type:ty),*) $timing:expr $(=> $effect:expr)?, $operands:expr $(=> $action:expr)?
        $(, $condition:expr => |$forward:ident| $detour:expr)?;
    )*) => {$(
        #[allow(non_snake_case, unused_unsafe, clippy::too_many_arguments)]
        unsafe extern "C-unwind" fn $name($($argument: $type),*) -> Status {
            type Real = unsafe extern "C-unwind" fn($($type),*) -> Status;
            static ROW: Wrapper = Wrapper::new(omp_interop::c_name!($name), omp_interop::c_name!($version));

            #[inline(always)]
            fn needs_detour() -> bool {
                false $(|| $condition)?
            }

            #[cold]
            #[inline(never)]
            unsafe extern "C-unwind" fn in_full($($argument: $type),*) -> Status {
                // SAFETY: the row has the real function's type. The program vouches for the
                // arguments, and nothing reads through one that HIP would not read through.
                unsafe {
                    ROW.call(
                        $timing,
                        None $(.or(Some($effect)))?,
                        &|visit| $operands.into_iter().for_each(visit),
                        &|real| {
                            let real = std::mem::transmute::<usize, Real>(real);
                            let call = |_request: Option<&zero_copy::Undirected>| {
                                real($(zero_copy::undirected($argument, _request)),*)
                            };
                            $(if zero_copy::is_on() {
                                let operands = |visit: &mut dyn FnMut(Operand)| $operands.into_iter().for_each(visit);
                                return zero_copy::transfer($action, $timing, &operands, &call);
                            })?
                            call(None)
                        },
                        needs_detour,
                        hip_wrappers!(@detour $($forward, $detour)?),
                    )
                }
            }

            // SAFETY: as above.
            unsafe {
                if let Some(real) = ROW.shortcut($timing, || $operands)
                    && !needs_detour()
                {
                    return std::mem::transmute::<usize, Real>(real)($($argument),*);
                }
                in_full($($argument),*)
            }
        }
        export!($name @ $version = $name);
    )*};
    (@detour) => { &|forward| forward() };
    (@detour $forward:ident, $detour:expr) => { &|$forward| $detour };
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
