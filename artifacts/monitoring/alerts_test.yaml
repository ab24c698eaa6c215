# For "promtool test rules". Each case lists the alerts that fire; each fires once, however many replicas report it.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
- name: a busy and healthy server
  interval: 1m
  input_series:
  - {series: 'up{job="berth",instance="a"}', values: 1x60}
  - {series: 'berth_committer_stuck{instance="a"}', values: 0x60}
  - {series: 'berth_unavailable_requests_total{instance="a"}', values: 5x60}
  - {series: 'berth_commit_duration_seconds_bucket{instance="a",le="0.1"}', values: 0+60x60}
  - {series: 'berth_commit_duration_seconds_bucket{instance="a",le="10"}', values: 0+60x60}
  - {series: 'berth_commit_duration_seconds_bucket{instance="a",le="+Inf"}', values: 0+60x60}
  - {series: 'berth_decision_duration_seconds_bucket{instance="a",le="0.1"}', values: 0+60x60}
  - {series: 'berth_decision_duration_seconds_bucket{instance="a",le="10"}', values: 0+60x60}
  - {series: 'berth_decision_duration_seconds_bucket{instance="a",le="+Inf"}', values: 0+60x60}
  - {series: 'berth_decision_duration_seconds_count{instance="a"}', values: 0+60x60}
  - {series: 'berth_queue_depth{instance="a"}', values: 8000x60}
  - {series: 'berth_queue_rejections_total{instance="a"}', values: 5x60}
  - {series: 'berth_stale_retries_total{instance="a"}', values: 0+60x60}
  - {series: 'berth_bindings_total{result="Bound"}', values: 0+600x60}
  - {series: 'berth_bindings_total{result="Refused"}', values: 0+60x60}
  - {series: 'berth_refusal_causes_total{cause="InsufficientResource"}', values: 0+60x60}
  - {series: 'berth_waiting_claims{instance="a"}', values: 1x20 0 1x39}
  - {series: 'berth_store_created_timestamp_seconds{instance="a"}', values: 0x60}
  - {series: 'berth_store_rolled_back_timestamp_seconds{instance="a"}', values: 0x60}
  - {series: 'berth_store_used_bytes{instance="a"}', values: 84x60}
  - {series: 'berth_store_limit_bytes{instance="a"}', values: 100x60}
  - {series: 'berth_store_used_bytes{instance="b"}', values: 84x60}
  - {series: 'berth_store_limit_bytes{instance="b"}', values: 0x60}
  - {series: 'berth_pool_stalled{instance="a",pool="ci"}', values: 0x40 1x20}
  - {series: 'berth_pool_stalled{instance="b",pool="ci"}', values: 0x40 1x20}
  - {series: 'berth_pool_oldest_wait_seconds{instance="a",pool="ci"}', values: 1700x60}
  - {series: 'berth_pool_members{instance="a",pool="ci",state="Broken"}', values: 0x40 1x20}
  - {series: 'berth_pool_gave_up_claims_total{instance="a",pool="ci"}', values: 0x30 8x30}
  - {series: 'berth_pool_gave_up_claims_total{instance="b",pool="ci"}', values: 0x30 8x30}
  - {series: 'berth_pool_hold_seconds_bucket{instance="a",pool="ci",le="16384"}', values: 0+9x60}
  - {series: 'berth_pool_hold_seconds_bucket{instance="a",pool="ci",le="65536"}', values: 0+10x60}
  - {series: 'berth_pool_hold_seconds_bucket{instance="a",pool="ci",le="+Inf"}', values: 0+10x60}
  - {series: 'berth_delivery_lag_seconds_bucket{instance="a",le="0.1"}', values: 0+60x60}
  - {series: 'berth_delivery_lag_seconds_bucket{instance="a",le="10"}', values: 0+60x60}
  - {series: 'berth_delivery_lag_seconds_bucket{instance="a",le="+Inf"}', values: 0+60x60}
  - {series: 'berth_deliveries_total{result="released"}', values: 5x60}
  - {series: 'berth_deliveries_total{result="delivered"}', values: 0+60x60}
  - {series: 'berth_deliveries_pending{instance="a"}', values: 3x60}
  - {series: 'berth_guard_installed{instance="a"}', values: 1x60}
  - {series: 'berth_pods_seen_bound_total{instance="a"}', values: 0+600x60}
  - {series: 'berth_guard_decisions_total{mode="enforce",result="Allowed"}', values: 0+600x60}
  - {series: 'berth_guard_decisions_total{mode="enforce",result="Refused"}', values: 0+6x60}
  - {series: 'berth_guard_decisions_total{mode="enforce",result="Error"}', values: 5x60}
  - {series: 'berth_guard_stuck_pods{instance="a"}', values: 0x60}
  - {series: 'berth_guard_unchecked_violations_total{instance="a"}', values: 5x60}
  promql_expr_test:
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 45m
    exp_samples: []

- name: trouble everywhere
  interval: 1m
  input_series:
  - {series: 'up{job="berth",instance="a"}', values: 0x60}
  - {series: 'berth_committer_stuck{instance="a"}', values: 0x40 1 0x19}
  - {series: 'berth_unavailable_requests_total{instance="a"}', values: 0+9x60}
  - {series: 'berth_commit_duration_seconds_bucket{instance="a",le="0.1"}', values: 0+0x60}
  - {series: 'berth_commit_duration_seconds_bucket{instance="a",le="10"}', values: 0+60x60}
  - {series: 'berth_commit_duration_seconds_bucket{instance="a",le="+Inf"}', values: 0+60x60}
  - {series: 'berth_decision_duration_seconds_bucket{instance="a",le="0.1"}', values: 0+0x60}
  - {series: 'berth_decision_duration_seconds_bucket{instance="a",le="10"}', values: 0+60x60}
  - {series: 'berth_decision_duration_seconds_bucket{instance="a",le="+Inf"}', values: 0+60x60}
  - {series: 'berth_decision_duration_seconds_count{instance="a"}', values: 0+60x60}
  - {series: 'berth_queue_depth{instance="a"}', values: 9000x60}
  - {series: 'berth_queue_rejections_total{instance="a"}', values: 0+9x60}
  - {series: 'berth_stale_retries_total{instance="a"}', values: 0+600x60}
  - {series: 'berth_bindings_total{result="Bound"}', values: 0+60x60}
  - {series: 'berth_bindings_total{result="Refused"}', values: 0+600x60}
  - {series: 'berth_refusal_causes_total{cause="UntoleratedTaint"}', values: 0+60x60}
  - {series: 'berth_waiting_claims{instance="a"}', values: 1x60}
  - {series: 'berth_store_created_timestamp_seconds{instance="a"}', values: 1x60}
  - {series: 'berth_store_rolled_back_timestamp_seconds{instance="a"}', values: 1x60}
  - {series: 'berth_store_used_bytes{instance="a"}', values: 86x60}
  - {series: 'berth_store_limit_bytes{instance="a"}', values: 100x60}
  - {series: 'berth_pool_stalled{instance="a",pool="ci"}', values: 1x60}
  - {series: 'berth_pool_stalled{instance="b",pool="ci"}', values: 1x60}
  - {series: 'berth_pool_oldest_wait_seconds{instance="a",pool="ci"}', values: 0+60x60}
  - {series: 'berth_pool_members{instance="a",pool="ci",state="Broken"}', values: 1x60}
  - {series: 'berth_pool_gave_up_claims_total{instance="a",pool="ci"}', values: 0+1x60}
  - {series: 'berth_pool_hold_seconds_bucket{instance="a",pool="ci",le="16384"}', values: 0+1x60}
  - {series: 'berth_pool_hold_seconds_bucket{instance="a",pool="ci",le="65536"}', values: 0+10x60}
  - {series: 'berth_pool_hold_seconds_bucket{instance="a",pool="ci",le="+Inf"}', values: 0+10x60}
  - {series: 'berth_delivery_lag_seconds_bucket{instance="a",le="0.1"}', values: 0+0x60}
  - {series: 'berth_delivery_lag_seconds_bucket{instance="a",le="10"}', values: 0+60x60}
  - {series: 'berth_delivery_lag_seconds_bucket{instance="a",le="+Inf"}', values: 0+60x60}
  - {series: 'berth_deliveries_total{result="released"}', values: 0+9x60}
  - {series: 'berth_deliveries_total{result="delivered"}', values: 0+60x60}
  - {series: 'berth_deliveries_pending{instance="a"}', values: 3x60}
  - {series: 'berth_guard_installed{instance="a"}', values: 1x60}
  - {series: 'berth_pods_seen_bound_total{instance="a"}', values: 0+600x60}
  - {series: 'berth_guard_decisions_total{mode="enforce",result="Allowed"}', values: 0+600x60}
  - {series: 'berth_guard_decisions_total{mode="enforce",result="Refused"}', values: 0+60x60}
  - {series: 'berth_guard_decisions_total{mode="enforce",result="Error"}', values: 0+9x60}
  - {series: 'berth_guard_stuck_pods{instance="a"}', values: 1x60}
  - {series: 'berth_guard_unchecked_violations_total{instance="a"}', values: 0x30 1x30}
  promql_expr_test:
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 45m
    exp_samples:
    - {labels: '{alertname="BerthDown"}', value: 1}
    - {labels: '{alertname="BerthCommitterStuck"}', value: 1}
    - {labels: '{alertname="BerthRequestsUnanswered"}', value: 1}
    - {labels: '{alertname="BerthCommitsSlow"}', value: 1}
    - {labels: '{alertname="BerthDecisionsSlow"}', value: 1}
    - {labels: '{alertname="BerthQueueLong"}', value: 1}
    - {labels: '{alertname="BerthQueueFull"}', value: 1}
    - {labels: '{alertname="BerthCommitsContended"}', value: 1}
    - {labels: '{alertname="BerthMostBindingsRefused"}', value: 1}
    - {labels: '{alertname="BerthUnfitBindings"}', value: 1}
    - {labels: '{alertname="BerthClaimsWaiting"}', value: 1}
    - {labels: '{alertname="BerthStoreIsNew"}', value: 1}
    - {labels: '{alertname="BerthStoreRolledBack"}', value: 1}
    - {labels: '{alertname="BerthStorageNearlyFull"}', value: 1}
    - {labels: '{alertname="BerthPoolStalled"}', value: 1}
    - {labels: '{alertname="BerthPoolWaitLong"}', value: 1}
    - {labels: '{alertname="BerthPoolMembersBroken"}', value: 1}
    - {labels: '{alertname="BerthPoolClaimsGivingUp"}', value: 1}
    - {labels: '{alertname="BerthPoolHoldsLong"}', value: 1}
    - {labels: '{alertname="BerthDeliverySlow"}', value: 1}
    - {labels: '{alertname="BerthBindingsWithdrawn"}', value: 1}
    - {labels: '{alertname="BerthGuardRefusing"}', value: 1}
    - {labels: '{alertname="BerthGuardErrors"}', value: 1}
    - {labels: '{alertname="BerthGuardKeepsRefusing"}', value: 1}
    - {labels: '{alertname="BerthUncheckedViolation"}', value: 1}

- name: nothing arrives
  interval: 1m
  input_series:
  - {series: 'up{job="berth",instance="a"}', values: 1x60}
  - {series: 'berth_deliveries_pending{instance="a"}', values: 3x60}
  - {series: 'berth_deliveries_total{result="delivered"}', values: 7x60}
  - {series: 'berth_deliveries_total{result="retried"}', values: 0+9x60}
  - {series: 'berth_guard_installed{instance="a"}', values: 1x60}
  - {series: 'berth_pods_seen_bound_total{instance="a"}', values: 0+60x60}
  - {series: 'berth_guard_decisions_total{mode="enforce",result="Allowed"}', values: 7x60}
  promql_expr_test:
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 45m
    exp_samples:
    - {labels: '{alertname="BerthDeliveryStuck"}', value: 1}
    - {labels: '{alertname="BerthGuardGetsNoCalls"}', value: 1}
