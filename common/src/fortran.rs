//! Turns the symbols that gfortran and flang give to procedures back into `module::procedure`.

/// The name in the source, or `None` if `symbol` has the form of neither compiler. A suffix that
/// the compiler added, such as `._omp_fn.0`, is kept.
pub fn demangle(symbol: &str) -> Option<String> {
    gfortran(symbol).or_else(|| flang(symbol))
}

const MAIN_PROGRAM: &str = "main program";

/// `__grid_MOD_step`, or `__grid.details_MOD_step` in a submodule.
fn gfortran(symbol: &str) -> Option<String> {
    if let Some(suffix) = symbol.strip_prefix("MAIN__") {
        return (suffix.is_empty() || suffix.starts_with('.'))
            .then(|| format!("{MAIN_PROGRAM}{suffix}"));
    }
    let (module, procedure) = symbol.strip_prefix("__")?.split_once("_MOD_")?;
    let is_lower_case = !module.contains(|c: char| c.is_ascii_uppercase());
    is_lower_case.then(|| format!("{}::{procedure}", module.replace('.', "::")))
}

/// `_QMgridFstepPinner`. Names are in lower case, and a capital letter starts each: `M` a module,
/// `S` a submodule, `F` a host procedure, `B` a numbered block and `P` the procedure itself.
fn flang(symbol: &str) -> Option<String> {
    let encoded = symbol.strip_prefix("_Q")?;
    let (encoded, suffix) = encoded.split_at(encoded.find('.').unwrap_or(encoded.len()));
    if encoded == "Qmain" {
        return Some(format!("{MAIN_PROGRAM}{suffix}"));
    }
    let is_tag = |c: char| c.is_ascii_uppercase();
    let parts = encoded.matches(is_tag).zip(encoded.split(is_tag).skip(1));
    let mut names = Vec::new();
    for part in parts {
        match part {
            // The main program is a host with no name.
            ("F", "") | ("B", _) => {}
            ("M" | "S" | "F" | "P", name) if !name.is_empty() => names.push(name),
            _ => return None,
        }
    }
    let is_procedure = encoded.starts_with(is_tag) && encoded.contains('P');
    is_procedure.then(|| names.join("::") + suffix)
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn procedures_get_their_source_names() {
        for (symbol, name) in [
            ("__grid_MOD_step", "grid::step"),
            ("__grid.details_MOD_step", "grid::details::step"),
            ("__grid_MOD_step._omp_fn.0", "grid::step._omp_fn.0"),
            ("MAIN__", "main program"),
            ("_QPstep", "step"),
            ("_QMgridPstep", "grid::step"),
            ("_QMgridSdetailsFstepPinner", "grid::details::step::inner"),
            ("_QFPinner", "inner"),
            ("_QMgridPstep..omp_par", "grid::step..omp_par"),
            ("_QQmain", "main program"),
        ] {
            assert_eq!(demangle(symbol).as_deref(), Some(name));
        }
    }

    #[test]
    fn other_symbols_are_left_alone() {
        for symbol in "main step_ _Q _QP _Quit _QMgridEsize __GI_MOD_x MAIN__x _Z1fv".split(' ') {
            assert_eq!(demangle(symbol), None, "{symbol}");
        }
    }
}
