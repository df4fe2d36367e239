package main

var boards = []board{overview, sessions, tools, cards, nodes}

var (
	turnsByStatus = graph("Turns a minute", "By how they ended. An interrupted turn is cancelled.", "short",
		line{"{{status}}", perMinute("turns_total", "status")})
	timeInATurn = graph("Where the average turn spends its time", "Calls may run side by side, and dropped drafts count too, so the parts can exceed the whole.", "s",
		line{"whole turn", perTurn("turn_seconds")}, line{"model", perTurn("model_request_seconds")}, line{"tools", perTurn("call_seconds")},
		line{"approvals", perTurn("approval_wait_seconds")}, line{"gateway, before the first token", perTurn("added_delay_seconds")})
	slowTurns = traces("Slow turns", "Open a trace to see where its time went.", `{ name = "invoke_agent" && duration > ${slow} }`)
	slowLimit = textBox("slow", "A turn is slow after", "2s")
)

var overview = board{"overview", "Overview", []variable{
	slowLimit, choice("model", "Cost of", "unirealtime_tokens_total"),
	textBox("input_price", "Price per million: input", "0"), textBox("cached_price", "cached", "0"), textBox("output_price", "output", "0"),
}, []row{
	newRow("Are sessions healthy?",
		figure("Alerts firing", "Each says what to do, under Alerting, Alert rules.", "none", `count(ALERTS{alertstate="firing", alertname=~"Unirealtime.+"}) or vector(0)`, 1),
		figure("Connections", "Open WebSockets.", "short", level("connections", "")),
		figure("Active sessions", "Those that have had a turn since their user woke.", "short", level("active_sessions", "")),
		figure("Turns failed", "In the last five minutes.", "percentunit", lately(`turns_total{status="failed"}`, "")+" / ("+lately("turns_total", "")+" > 0)", 0.05),
		figure("First token, 95%", "In the last five minutes.", "s", quantile(0.95, lately("first_token_seconds_bucket", "le"))+" >= 0", 5),
		figure("Added by the gateway, 95%", "The part of the time to first token that was not the model's, in the last five minutes.", "s",
			quantile(0.95, lately("added_delay_seconds_bucket", "le"))+" >= 0", 0.25)),
	newRow("Turns", turnsByStatus, timeInATurn),
	newRow("What does it cost?",
		figure("Cost", "Over the time shown, at the prices that you type above. It is an estimate, not a bill.", "short", cost(inRange)),
		figure("Input tokens", "Over the time shown, cached ones included.", "short", inRange(tokens("input"))),
		figure("Cached input", "The share of input that the provider had cached.", "percentunit", inRange(tokens("cached"))+" / ("+inRange(tokens("input"))+" > 0)"),
		figure("Output tokens", "Over the time shown.", "short", inRange(tokens("output")))),
	newRow("Spending",
		graph("Tokens a minute", "Counted when a turn ends, or a draft is dropped.", "short", line{"{{model}} {{kind}}", perMinute(`tokens_total{model=~"$model"}`, "model, kind")}),
		graph("Cost an hour", "At the prices that you type above.", "short", line{"cost", "3600 * " + cost(func(series string) string { return perSecond(series, "") })})),
	newRow("Traces", slowTurns, traces("Failures", "Traces in which a turn, a request, a call or a job failed.", `{ span.unirealtime.session != "" && status = error }`)),
}}

var sessions = board{"sessions", "Sessions and latency", []variable{textBox("session", "Session (workspace/user/session)", "default/me/default"), slowLimit}, []row{
	newRow("Sessions",
		graph("Under way", "Sessions are active from a turn until their user sleeps.", "short", line{"sessions", level("active_sessions", "")},
			line{"turns", level("turns_in_flight", "")}, line{"model requests", level("model_requests_in_flight", "")}),
		turnsByStatus, timeInATurn),
	newRow("Latency",
		graph("First token", "From a turn's start until its first text is queued for devices.", "s", percentiles("first_token_seconds")...),
		graph("Added by the gateway", "The part of the time to first token that was not the model's.", "s", percentiles("added_delay_seconds")...),
		graph("First audio", "From a turn's start until its first sound is queued. Empty without voice.", "s", percentiles("first_audio_seconds")...),
		graph("Whole turn", "With its calls and approvals.", "s", percentiles("turn_seconds")...)),
	newRow("Taking turns",
		graph("Drafts a minute", "A kept draft gave its turn a head start. A dropped one only cost tokens.", "short", line{"{{outcome}}", perMinute("drafts_total", "outcome")}),
		graph("Interruptions a minute", "A barge-in is speech over the assistant's voice.", "short", line{"turns cut off", perMinute("interruptions_total", "")},
			line{"barge-ins", perMinute("barge_ins_total", "")}, line{"messages that waited", perMinute("messages_queued_total", "")})),
	newRow("Models",
		graph("Requests a minute", "By how they ended.", "short", line{"{{model}} {{status}}", perMinute("model_requests_total", "model, status")}),
		graph("Errors a minute", "By the code that devices were given.", "short", line{"{{model}} {{code}}", perMinute("model_errors_total", "model, code")}),
		graph("Model time, 95%", "From the request.", "s", line{"{{model}} first token", slowest("model_first_token_seconds", "model")},
			line{"{{model}} whole reply", slowest("model_request_seconds", "model")})),
	newRow("Traces",
		traces("One session's traces", "Type the session's id above, as the logs have it under conversation.", `{ span.gen_ai.conversation.id = ${session:doublequote} }`), slowTurns),
}}

var tools = board{"tools", "Tools and background work", nil, []row{
	newRow("Calls",
		graph("Calls a minute", "All tools that devices bring count as (device), and names that a model made up as (unknown).", "short", line{"{{tool}}", perMinute("calls_total", "tool") + " > 0"}),
		graph("Outcomes a minute", "A background call went on as a job.", "short", line{"{{status}}", perMinute("calls_total", "status")}),
		graph("Failures a minute", "Errors, and calls whose outcome is unknown.", "short", line{"{{tool}}", perMinute(`calls_total{status=~"error|unknown"}`, "tool")}),
		graph("Running time, 95%", "After any approval, and before any job.", "s", line{"{{tool}}", slowest("call_seconds", "tool")})),
	newRow("Approvals",
		graph("Waiting", "Each holds up a turn.", "short", line{"approvals", level("approvals_waiting", "")}),
		graph("Decisions a minute", "Of approvals and proposals.", "short", line{"{{decision}}", perMinute("approvals_total", "decision")}),
		graph("Wait", "How long an approval held up its turn.", "s", percentiles("approval_wait_seconds")...)),
	newRow("Jobs",
		graph("Running", "Jobs other than timers, of users who are awake.", "short", line{"jobs", level("jobs_running", "")}),
		graph("Ended a minute", "Jobs and timers.", "short", line{"{{status}}", perMinute("jobs_total", "status")}),
		graph("Length", "Of jobs other than timers.", "s", percentiles("job_seconds")...)),
	newRow("Impulses",
		graph("Queued a minute", "By when they are to be delivered.", "short", line{"{{delivery}}", perMinute("impulses_queued_total", "delivery")}),
		graph("Settled a minute", "By how they left the queue.", "short", line{"{{outcome}}", perMinute("impulses_settled_total", "outcome")})),
}}

var cards = board{"cards", "Cards and devices", nil, []row{
	newRow("Cards",
		graph("Shown a minute", "A card that is replaced counts again.", "short", line{"{{kind}}", perMinute("cards_shown_total", "kind")}),
		graph("Dismissed a minute", "By who or what dismissed them.", "short", line{"{{reason}}", perMinute("cards_dismissed_total", "reason")})),
	newRow("Devices",
		graph("Connected", "A user sleeps while their devices stay connected.", "short", line{"sockets", level("connections", "")},
			line{"attached devices", level("attached_devices", "")}, line{"awake users", level("awake_users", "")}),
		graph("Waiting to be sent", "In all sockets' queues together.", "bytes", line{"queued", level("socket_queue_bytes", "")}),
		graph("Slow clients a minute", "Sockets closed for not reading. Their devices resume.", "short", line{"closed", perMinute("slow_clients_total", "")})),
}}

const node = "{{instance}}"

var nodes = board{"nodes", "Nodes", nil, []row{
	newRow("Membership",
		graph("Answering", "1 if the node answered Prometheus.", "none", line{node, "up" + gateways}),
		graph("Nodes seen", "Every node should see the same number.", "none", line{node, level("nodes_seen", "instance")}),
		graph("Lease lapses a minute", "A node whose lease runs out gives up its users.", "short", line{node, perMinute("lease_lapses_total", "instance")}),
		graph("Relayed a minute", "Passed on to the node that has the user.", "short", line{node + " {{kind}}", perMinute("relayed_total", "instance, kind")})),
	newRow("Share of the work",
		graph("Connections", "Open WebSockets.", "short", line{node, level("connections", "instance")}),
		graph("Awake users", "Those whose state is in memory.", "short", line{node, level("awake_users", "instance")}),
		graph("Turns a minute", "However they ended.", "short", line{node, perMinute("turns_total", "instance")})),
	newRow("Store",
		graph("Commit time, 95%", "To write and sync one group of steps. Devices wait for it.", "s", line{node, slowest("store_commit_seconds", "instance")}),
		graph("Steps in a commit, 95%", "It grows as steps queue for the store.", "short", line{node, slowest("store_commit_steps", "instance")}),
		graph("Failed commits a minute", "Any is too many.", "short", line{node, perMinute("store_commit_failures_total", "instance")})),
	newRow("Process",
		graph("CPU", "In cores.", "short", line{node, "rate(process_cpu_seconds_total" + gateways + "[$__rate_interval])"}),
		graph("Memory", "Resident.", "bytes", line{node, "process_resident_memory_bytes" + gateways}),
		graph("Goroutines", "They should follow connections and turns.", "short", line{node, "go_goroutines" + gateways}),
		graph("Open files", "As a share of the limit. Each socket is one.", "percentunit", line{node, "process_open_fds" + gateways + " / process_max_fds" + gateways})),
}}
