# Example alerts, as a Prometheus rule file. They assume that each replica is scraped by a job named
# berth. The thresholds are starting points: set them from what is normal for you.
groups:
- name: berth
  rules:
  - alert: BerthDown
    expr: absent(up{job="berth"} == 1)
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: No replica of berth can be scraped
      description: If none is running, nothing is bound or claimed through berth, and no lease can be renewed.

  - alert: BerthCommitterStuck
    # Over a span, because a liveness probe soon restarts the replica.
    expr: max_over_time(berth_committer_stuck[10m]) > 0
    labels: {severity: critical}
    annotations:
      summary: The committer of {{ $labels.instance }} is stuck, or was in the last ten minutes
      description: The replica commits nothing until it is restarted. etcd is not the cause; /debug/pprof/goroutine shows what is.

  - alert: BerthRequestsUnanswered
    # Not berth_commits_total: once a commit has gone unanswered, no other is sent until etcd is back.
    expr: sum by (instance) (rate(berth_unavailable_requests_total[2m])) > 0
    for: 3m
    labels: {severity: critical}
    annotations:
      summary: '{{ $labels.instance }} cannot commit bindings and claims'
      description: Clients get 503 or 504. Check etcd's quorum, disk and quota, and the replica's /readyz/ledger.

  - alert: BerthCommitsSlow
    expr: histogram_quantile(0.99, sum by (instance, le) (rate(berth_commit_duration_seconds_bucket[5m]))) > 0.5
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: etcd takes over 0.5 s for the slowest 1% of the commits of {{ $labels.instance }}
      description: Look at etcd's fsync time, and at berth_commit_batch_size.

  - alert: BerthDecisionsSlow
    expr: histogram_quantile(0.99, sum by (instance, le) (rate(berth_decision_duration_seconds_bucket[5m]))) > 2
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.instance }} takes over 2 s for the slowest 1% of its answers'
      description: kube-scheduler waits 5 s for an extender. If commits are quick, the replica is short of CPU.

  - alert: BerthQueueLong
    # The queue is full at 16,384.
    expr: avg_over_time(berth_queue_depth[5m]) > 8192
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The queue of {{ $labels.instance }} is over half full
      description: Requests arrive faster than they commit. More replicas will not help; a faster etcd will.

  - alert: BerthQueueFull
    expr: rate(berth_queue_rejections_total[2m]) > 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: '{{ $labels.instance }} is turning requests away with 429'
      description: Its queue is full. Look for a slow etcd, or a client in a loop.

  - alert: BerthCommitsContended
    expr: >-
      sum(rate(berth_stale_retries_total[5m]))
      > 2 * sum(rate(berth_decision_duration_seconds_count[5m])) + 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The average request is decided more than three times
      description: Replicas keep overtaking each other, or a controller keeps rewriting hosts, pods or members. It costs only speed.

  - alert: BerthMostBindingsRefused
    expr: >-
      sum(rate(berth_bindings_total{result="Refused"}[10m]))
      > 0.5 * sum(rate(berth_bindings_total[10m])) + 0.1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Over half of all bindings are refused
      description: berth_refusal_causes_total says why. The hosts may be full, or a scheduler's cache stale.

  - alert: BerthUnfitBindings
    expr: >-
      sum by (cause) (rate(berth_refusal_causes_total{cause=~"UntoleratedTaint|HostSelectorMismatch|ClaimHostMismatch"}[5m])) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A scheduler keeps choosing hosts that do not match their pods ({{ $labels.cause }})
      description: Under the default failure policy, such a refusal of a single binding fails a berth pod. The pods' events name the hosts.

  - alert: BerthClaimsWaiting
    # Every replica counts all claims. Those of WaitForHost pools wait by design.
    expr: max(berth_waiting_claims) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: Claims have been waiting for half an hour without a break
      description: '"kubectl berth top pools" shows where. Look for members that stay Dirty, Installing or Broken.'

  - alert: BerthStoreIsNew
    expr: time() - max(berth_store_created_timestamp_seconds > 0) < 3600
    labels: {severity: critical}
    annotations:
      summary: berth began an empty store in the last hour
      description: Unless it has just been installed, its data is lost. Restore a backup from before then.

  - alert: BerthStoreRolledBack
    expr: time() - max(berth_store_rolled_back_timestamp_seconds > 0) < 3600
    labels: {severity: critical}
    annotations:
      summary: etcd went back to an older copy in the last hour
      description: What was written after that copy is lost. Compare each pool with the real things.

  - alert: BerthStorageNearlyFull
    expr: max(berth_store_used_bytes / (berth_store_limit_bytes > 0)) > 0.85
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: berth will soon refuse new objects, or does already
      description: Delete the claims, pods and members that are not needed, or raise etcd's --quota-backend-bytes.

# These metrics exist for each pool, on every replica.
- name: berth-pools
  rules:
  - alert: BerthPoolStalled
    expr: max by (pool) (berth_pool_stalled) == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The pool {{ $labels.pool }} cannot make what its claims wait for
      description: Its condition Stalled has the reason. Raise maxSize, add members, or mend the Broken ones.

  - alert: BerthPoolWaitLong
    # The claims of WaitForHost pools wait by design: leave those pools out.
    expr: max by (pool) (berth_pool_oldest_wait_seconds) > 1800
    for: 1m
    labels: {severity: warning}
    annotations:
      summary: A claim on the pool {{ $labels.pool }} has waited for over half an hour
      description: '"kubectl berth why claim/NAME" says what for.'

  - alert: BerthPoolMembersBroken
    expr: max by (pool) (berth_pool_members{state="Broken"}) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: The pool {{ $labels.pool }} has had Broken members for half an hour
      description: '"kubectl berth doctor" names them. Mend them, and run "kubectl berth repair".'

  - alert: BerthPoolClaimsGivingUp
    expr: max by (pool) (increase(berth_pool_gave_up_claims_total[1h])) > 10
    labels: {severity: warning}
    annotations:
      summary: Over ten claims on the pool {{ $labels.pool }} gave up waiting in an hour
      description: '"kubectl berth top pools POOL --since 24h --by LABEL" shows what they wanted.'

  - alert: BerthPoolHoldsLong
    expr: histogram_quantile(0.5, sum by (pool, le) (rate(berth_pool_hold_seconds_bucket[1d]))) > 8 * 3600
    labels: {severity: warning}
    annotations:
      summary: Most claims on the pool {{ $labels.pool }} hold their member for over eight hours
      description: '"kubectl berth history POOL" shows whose. A maxLifetime or a defaultLeaseDuration ends forgotten claims.'

# These metrics exist only when berth runs in a cluster.
- name: berth-delivery
  rules:
  - alert: BerthDeliverySlow
    expr: histogram_quantile(0.99, sum by (le) (rate(berth_delivery_lag_seconds_bucket[5m]))) > 5
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The slowest 1% of bindings take over 5 s to reach the cluster
      description: kube-apiserver is slow or is throttling berth, or bindings are committed faster than it can take them.

  - alert: BerthDeliveryStuck
    # Every replica counts all pending deliveries.
    expr: max(berth_deliveries_pending) > 0 and sum(rate(berth_deliveries_total{result!="retried"}[5m])) == 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: Committed bindings are not reaching the cluster
      description: Their pods hold capacity and do not start. The Synced condition of each record has the last error.

  - alert: BerthBindingsWithdrawn
    expr: sum(rate(berth_deliveries_total{result="released"}[5m])) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Bindings keep being withdrawn after berth has committed them
      description: The cluster refuses them, or another scheduler binds the same pods. The Failed records say which.

- name: berth-guard
  rules:
  - alert: BerthGuardRefusing
    expr: >-
      sum by (mode) (rate(berth_guard_decisions_total{result=~"Refused|WouldRefuse"}[10m]))
      > 0.05 * sum by (mode) (rate(berth_guard_decisions_total[10m]))
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The guard objects to over 5% of placements in the mode {{ $labels.mode }}
      description: Schedulers are racing, or one disagrees with berth. kubectl berth audit says which and why.

  - alert: BerthGuardErrors
    expr: sum by (mode) (rate(berth_guard_decisions_total{result="Error"}[5m])) > 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: The guard cannot answer in the mode {{ $labels.mode }}
      description: Unless another replica answers, those writes go through unchecked, or fail under strict. Check /readyz.

  - alert: BerthGuardKeepsRefusing
    expr: max(berth_guard_stuck_pods) > 0
    labels: {severity: warning}
    annotations:
      summary: The guard has kept refusing a pod for five minutes
      description: kubectl berth doctor names the pod, and kubectl berth audit says whether its scheduler disagrees.

  - alert: BerthUncheckedViolation
    # A replica that has just started may have counted before it was first scraped.
    expr: >-
      max(increase(berth_guard_unchecked_violations_total[30m])) > 0
      or max(berth_guard_unchecked_violations_total and on (instance) time() - process_start_time_seconds < 1800) > 0
    labels: {severity: warning}
    annotations:
      summary: A pod came to its node without the guard's check, and breaks a constraint
      description: berth was down or out of reach. kubectl berth doctor names the pod.

  - alert: BerthGuardGetsNoCalls
    # Every replica sees every pod. berth's own deliveries make no call.
    expr: >-
      max(berth_guard_installed) == 1
      and max(increase(berth_pods_seen_bound_total[30m])) > 2 * sum(increase(berth_deliveries_total{result="delivered"}[30m]))
      and sum(increase(berth_guard_decisions_total[30m])) == 0
    for: 15m
    labels: {severity: critical}
    annotations:
      summary: Pods are being bound, but the guard gets no calls
      description: kube-apiserver cannot reach it, or all those pods are in exempt namespaces. Check the APIService.
