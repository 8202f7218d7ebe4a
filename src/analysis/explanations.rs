//! What the tracks of known producers show.

use tracedrop_model::serving::{domain, is_kv_counter};
use tracedrop_model::{OsId, Provenance, Run, Track};

pub fn explain_track(run: &Run, track: &Track) -> Option<&'static str> {
    if is_kv_counter(run, track) {
        return Some(match track.provenance {
            Provenance::Derived => {
                "Free blocks in the KV cache, without the parser's false zeros. SQL's counter table has them."
            }
            _ => "Free blocks in the KV cache. Near zero, new requests have to wait.",
        });
    }
    match track.thread.map(|thread| run.threads[thread.index()].tid) {
        Some(OsId::Text(tid)) => serving_track(domain(&run.strings[tid])),
        Some(OsId::Number(_)) => ascend_layer(run.text(run.processes[track.process?.index()].name)?),
        None => counter(run.text(track.name)?),
    }
}

fn counter(name: &str) -> Option<&'static str> {
    const COUNTERS: [(&str, &str); 5] = [
        ("CPU Usage ", "The host's CPU load, in percent."),
        ("Memory Usage ", "The host's memory in use, in percent."),
        ("NPU Usage ", "The accelerator's memory in use, in percent."),
        ("WaitingQueue ", "Requests that wait to be admitted to a batch."),
        ("RunningQueue ", "Requests that have been admitted and are not finished."),
    ];
    COUNTERS.iter().find(|(start, _)| name.starts_with(start)).map(|&(_, explanation)| explanation)
}

fn ascend_layer(process: &str) -> Option<&'static str> {
    Some(match process.split(" · ").next()? {
        "CANN" => "Calls into the Ascend runtime on this host thread, which launch the NPU's tasks.",
        "Ascend Hardware" => "The tasks that the NPU ran on this stream.",
        "HCCL" | "Communication" => "Collective communication between NPUs.",
        "Overlap Analysis" => "When the NPU computed, communicated, or was free.",
        _ => return None,
    })
}

/// Newer captures have a track for each domain, and older ones for each event.
fn serving_track(name: &str) -> Option<&'static str> {
    Some(match name {
        "Request" | "Engine" | "http" => {
            "The front end: requests arrive, are tokenised, get their tokens and are answered."
        }
        "httpReq" => "A request arrives.",
        "httpRes" => "A request's reply is complete.",
        "encode" => "A prompt is turned into tokens.",
        "decode" => "Generated tokens are turned into text.",
        "DecodeEnd" => "A request's last token has been generated.",
        "Queue" | "ReqEnQueue" | "ReqDeQueue" => "Requests enter and leave the scheduler's queues.",
        "Schedule" | "BatchSchedule" | "batchFrameworkProcessing" => {
            "The scheduler admits requests and forms the batch of each step."
        }
        "dpBatch" => "The data-parallel group that each request of a batch goes to.",
        "Execute" | "ModelExecute" => "Batches run: whole steps in the scheduler, and their stages in each worker.",
        "modelExec" | "instanceExecute" => "The model runs one batch.",
        "beforemodelExec"
        | "preprocessBatch"
        | "getInputMetadata"
        | "setInferBuffer"
        | "convertTensorBatchToBackend" => "A batch's inputs are gathered and laid out for the model.",
        "SerializeExecuteMessage" | "sendExecuteMessage" | "grpcWriteToSlave" => {
            "A batch is packed and sent to the workers."
        }
        "deserializeExecuteRequestsForInfer" | "processBroadcastMessage" => "A worker receives and unpacks a batch.",
        "preprocess" => "A worker prepares a batch's tensors.",
        "forward" => "A worker's pass through the model.",
        "operatorExecute" | "CANN" => "Operators are launched on the accelerator.",
        "sample" => "The next tokens are drawn from the model's output.",
        "postprocess" => "A worker checks for finished requests and hands back its tokens.",
        "processPythonExecResult" | "deserializeExecuteResponse" => "The workers' results are unpacked.",
        "saveoutAndContinueBatching" | "continueBatching" => {
            "Tokens are stored, and unfinished requests go on to the next batch."
        }
        "PDcommunication" | "Communication" => "Messages between the prefill node and the decode node.",
        "PullKVCache" => "The decode node fetches a request's KV cache from the prefill node.",
        "KVCache" | "Schedule.KVCache" | "deviceKvCache" => "KV-cache blocks are allocated and freed.",
        "RequestState" | "ReqState" => "A request changes state. PENDING is the wait between two decode steps.",
        "WAITING" => "Requests that wait for their first step.",
        "PENDING" => "Requests between two decode steps.",
        "RUNNING" | "RUNNING2" => "Requests in a step that is running.",
        "SWAPPED" => "Requests whose KV cache was moved to the host to make room.",
        "RECOMPUTE" => "Requests that lost their KV cache and must be prefilled again.",
        "SUSPENDED" => "Requests that were paused.",
        "END" | "END_PRE" => "Requests that have finished, or are about to.",
        "STOP" | "STOP_PRE" => "Requests that were stopped early.",
        "PREFILL_HOLD" => "Prefilled requests whose KV cache waits for the decode node.",
        _ => return None,
    })
}
