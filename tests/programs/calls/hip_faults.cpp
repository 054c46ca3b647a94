// What some versions of HIP do wrong on their own memory. Each fault is a counted skip, for which
// the runner confirms that it is still there. Where they can, the trials that it spoils still
// run, as their Treatment says.
#include "trial.h"

#include <fnmatch.h>

namespace {

struct Fault;
const Fault *last_fault = nullptr, *shown_fault = nullptr;

struct Fault {
    Fault(bool present, Treatment treatment, const char *in_case, const char *trials)
        : present(present), treatment(treatment), in_case(in_case), trials(trials) {
        last_fault = this;
    }

    bool spoils(const char *trial) const {
        return present && fnmatch(trials, trial, FNM_EXTMATCH) == 0;
    }

    // Runs the trials that it spoils, on HIP's memory alone.
    void show() const {
        const char *arguments[] = {"calls", in_case};
        shown_fault = this;
        run_case(2, const_cast<char **>(arguments));
    }

    const bool present;
    const Treatment treatment;
    const char *const in_case, *const trials;
    const Fault *const previous = last_fault;
};

constexpr Treatment COMPARE = Treatment::CompareOnly, MODEL = Treatment::ModelOnly;
constexpr Treatment LEAVE_OUT = Treatment::LeaveOut;
constexpr bool HIP_5_2 = !HIP_AT_LEAST(5, 3), UP_TO_6_0 = !HIP_AT_LEAST(6, 1);
constexpr bool HIP_6 = HIP_VERSION_MAJOR == 6, HIP_7 = HIP_VERSION_MAJOR == 7;
constexpr bool HIP_6_3 = HIP_6 && HIP_VERSION_MINOR == 3;

} // namespace

Treatment treatment_of(const char *trial) {
    if (shown_fault)
        return shown_fault->spoils(trial) ? Treatment::ControlOnly : Treatment::LeaveOut;
    Treatment treatment = Treatment::Usual;
    // With a fault that the shim shares and one that it does not, nothing is left to compare with.
    for (const Fault *fault = last_fault; fault; fault = fault->previous)
        if (fault->spoils(trial) && fault->treatment != treatment)
            treatment = treatment == Treatment::Usual ? fault->treatment : LEAVE_OUT;
    return treatment;
}

static const Fault fill_of_rows_in_pinned_memory{
    !HIP_7, MODEL, "fills_2d_and_3d", "hip@(Memset[23]D|GraphAddMemsetNode 2D)* host<-*"};

//@ only: hip<7
//@ control-fails: before HIP 7, a 2D or 3D fill of pinned memory writes only its first row
CASE(fill_of_rows_in_pinned_memory) { fill_of_rows_in_pinned_memory.show(); }

static const Fault replay_of_a_fill_of_pinned_memory{HIP_6, MODEL, "fill_nodes",
                                                     "@(*Graph*|* captured) host<-nowhere"};

//@ only: hip6.4
//@ control-fails: HIP 6 fills pinned memory once, with the CPU, and not on each launch of the graph
CASE(replay_of_a_fill_of_pinned_memory) { replay_of_a_fill_of_pinned_memory.show(); }

static const Fault capture_of_a_2d_fill{UP_TO_6_0, COMPARE, "fills_2d_and_3d",
                                        "hipMemset2DAsync* captured *"};

//@ only: hip<=6.0
//@ control-fails: up to 6.0, HIP captures hipMemset2DAsync with an element size of 0, which it then refuses
CASE(capture_of_a_2d_fill) { capture_of_a_2d_fill.show(); }

static const Fault capture_of_a_3d_fill{UP_TO_6_0, COMPARE, "fills_2d_and_3d",
                                        "hipMemset3DAsync* captured *"};

//@ only: hip<=6.0
//@ control-fails: up to 6.0, HIP captures hipMemset3DAsync without adding a node
CASE(capture_of_a_3d_fill) { capture_of_a_3d_fill.show(); }

static const Fault capture_of_slices{HIP_6_3, COMPARE, "fills_2d_and_3d",
                                     "hipMemset3DAsync* captured *"};

//@ only: hip6.3
//@ control-fails: HIP 6.3 captures hipMemset3DAsync as a node that fills other bytes than it should
CASE(capture_of_slices) { capture_of_slices.show(); }

static const Fault capture_of_wide_elements{HIP_7, COMPARE, "fills_2d_and_3d",
                                            "hipMemsetD2D@(16|32)Async* captured *"};

//@ only: hip7.2
//@ control-fails: HIP 7.2 captures a 2D fill of 16-bit or 32-bit elements as one of bytes
CASE(capture_of_wide_elements) { capture_of_wide_elements.show(); }

static const Fault node_that_fills_rows{HIP_5_2, COMPARE, "fill_nodes",
                                        "hipGraphAddMemsetNode 2D*"};

//@ only: hip5.2
//@ control-fails: HIP 5.2's 2D fill node writes its element size instead of its value
CASE(node_that_fills_rows) { node_that_fills_rows.show(); }

static const Fault short_unaligned_fill{HIP_5_2, LEAVE_OUT, "copy_and_fill_rules", "short fills *"};

//@ only: hip5.2
//@ control-fails: HIP 5.2 runs off the end of a fill that ends before the next multiple of 8 bytes
CASE(short_unaligned_fill) { short_unaligned_fill.show(); }

static const Fault overrun_from_the_interior{
    HIP_5_2, COMPARE, "copy_and_fill_rules",
    "@(overruns from the interior *|hip*Memset* 1D/* overrun-to *)"};

//@ only: hip5.2
//@ control-fails: HIP 5.2 leaves the offset out when it checks a fill's bounds
CASE(overrun_from_the_interior) { overrun_from_the_interior.show(); }

static const Fault capture_of_a_driver_2d_copy{UP_TO_6_0, COMPARE, "copies_2d",
                                               "hipMemcpyParam2DAsync* captured *"};

//@ only: hip<=6.0
//@ control-fails: up to 6.0, HIP captures hipMemcpyParam2DAsync with the source's pitch on both sides
CASE(capture_of_a_driver_2d_copy) { capture_of_a_driver_2d_copy.show(); }

static const Fault driver_copy_to_pinned_memory{HIP_5_2, COMPARE, "copies_2d",
                                                "hip@(MemcpyParam2D|DrvMemcpy)* host<-device"};

//@ only: hip5.2
//@ control-fails: HIP 5.2 treats a pinned dstHost as device memory, and then reads dstDevice
CASE(driver_copy_to_pinned_memory) { driver_copy_to_pinned_memory.show(); }

static const Fault array_copy_from_the_interior{UP_TO_6_0, COMPARE, "array_copies",
                                                "* @(interior|captured) *hip-array*"};

//@ only: hip<=6.0
//@ control-fails: up to 6.0, HIP drops a pointer's offset into its block in a copy to or from an array
CASE(array_copy_from_the_interior) { array_copy_from_the_interior.show(); }

static const Fault array_copy_with_a_pitch{HIP_5_2, COMPARE, "array_copies",
                                           "* 2D/8 at-base *hip-array*"};

//@ only: hip5.2
//@ control-fails: HIP 5.2 ignores the pitch of device and pinned memory in a copy to or from an array
CASE(array_copy_with_a_pitch) { array_copy_with_a_pitch.show(); }

static const Fault array_copy_inside_pinned_memory{HIP_6, COMPARE, "array_copies",
                                                   "hipMemcpy@(HtoA|AtoH)* @(interior|captured) *"};

//@ only: hip6.4
//@ control-fails: HIP 6 drops the offset into pinned memory in hipMemcpyHtoA and hipMemcpyAtoH
CASE(array_copy_inside_pinned_memory) { array_copy_inside_pinned_memory.show(); }

static const Fault empty_array_copy{!HIP_7 && !HIP_6_3, LEAVE_OUT, "array_copies",
                                    "hipMemcpy@(?toA|Ato?)* empty *"};

//@ only: hip<7 !hip6.3
//@ control-fails: before HIP 7, an empty driver-style array copy divides by its pitch of 0
CASE(empty_array_copy) { empty_array_copy.show(); }

static const Fault batch_of_stream_values{HIP_7, COMPARE, "batches_of_stream_values",
                                          "hipStreamBatchMemOp"};

//@ only: hip7.2
//@ control-fails: HIP 7.2's check for unsupported operations refuses every batch
CASE(batch_of_stream_values) { batch_of_stream_values.show(); }

static const Fault setter_of_a_symbol_node{
    HIP_5_2, MODEL, "symbol_nodes",
    "@(*SetParamsToSymbol * variable<-*|*SetParamsFromSymbol * @(host|pageable)<-variable|a node "
    "*)"};
static const Fault setter_of_a_constant_node{HIP_5_2, COMPARE, "symbol_nodes",
                                             "*SetParamsToSymbol * hip-constant<-*"};

//@ only: hip5.2
//@ control-fails: HIP 5.2's setters of symbol nodes refuse the right direction
CASE(setter_of_a_symbol_node) { setter_of_a_symbol_node.show(); }

static const Fault overrun_in_a_symbol_node{
    true, MODEL, "symbol_nodes", "hipGraph*@(ToSymbol * overrun-from|FromSymbol * overrun-to) *"};

//@ control-fails: HIP checks the bounds of only the symbol when it makes a symbol node
CASE(overrun_in_a_symbol_node) { overrun_in_a_symbol_node.show(); }

static const Fault symbol_copy_by_default_kind{!HIP_5_2, MODEL, "symbol_queries_and_rules",
                                               "a symbol by default kind"};

//@ only: hip>=5.7
//@ control-fails: after 5.2, HIP refuses hipMemcpyDefault in a symbol copy
CASE(symbol_copy_by_default_kind) { symbol_copy_by_default_kind.show(); }
