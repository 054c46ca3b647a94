//! What the API and `omp interop` say when a runtime is loaded ahead of the shim.

use omphip_tests::{Build, Launch, Suite};

pub fn register(suite: &mut Suite) {
    suite.on_one_stack("behind_hip_it_is_active_too", "hip6.4", |stack| {
        let program = Build::new("tests/programs/api/calls.cpp").on(stack)?;
        Launch::new(stack, &program)
            .preload_before("libamdhip64.so")
            .arg("is_active_at_once")
            .run()?
            .success()?
            .shim_is_silent()?;
        Ok(())
    });
    suite.on_one_stack("behind_libomp_interop_is_left_to_llvm", "hip6.4", |stack| {
        let program = Build::new("tests/programs/streams/left_alone.c").on(stack)?;
        Launch::new(stack, &program)
            .preload_before("libomp.so.5")
            .arg("with_hip_loaded")
            .run()?
            .success()?
            .stderr_has("libomp comes before libomphip")?;
        Ok(())
    });
}
