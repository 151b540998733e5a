# promtool test rules alerts_test.yml
# Each check lists every alert that fires at its time, so a stray one fails it too.
rule_files: [alerts.yml]
evaluation_interval: 15s

tests:
  - name: a healthy node with a small buffer, a near ceiling and callers' own mistakes
    interval: 15s
    input_series:
      - {series: 'frond_ready{job="frond",instance="a"}', values: 1x80}
      - {series: 'up{job="frond",instance="a"}', values: 1x80}
      - {series: 'frond_store_up{job="frond",instance="a",store="mysql"}', values: 1x80}
      - {series: 'frond_store_up{job="frond",instance="a",store="etcd"}', values: 1x80}
      - {series: 'frond_buffer_seconds_left{job="frond",instance="a",tag="order"}', values: 20x80}
      - {series: 'frond_ceiling_seconds_left{job="frond",instance="a"}', values: 60x80}
      - {series: 'frond_slot_confirmed{job="frond",instance="a"}', values: 1x80}
      - {series: 'frond_headroom_seconds_left{job="frond",instance="a",tag="order"}', values: 60x80}
      - {series: 'frond_errors_total{job="frond",instance="a",code="unknown_tag"}', values: 0+50x80}
      - {series: 'frond_mysql_writable_hosts{job="frond",instance="a"}', values: 1x80}
      - {series: 'frond_free_slots{job="frond",instance="a"}', values: 1000x80}
      - {series: 'frond_id_space_used_ratio{job="frond",instance="a",tag="order"}', values: 0.5x80}
    promql_expr_test:
      - expr: &firing group by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: []

  - name: one node of two stops answering
    interval: 15s
    input_series:
      - {series: 'frond_ready{job="frond",instance="a"}', values: 1x80}
      - {series: 'up{job="frond",instance="b"}', values: 1 0x79}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="FrondNodeDown"}', value: 1}

  - name: the last node is not ready
    interval: 15s
    input_series:
      - {series: 'frond_ready{job="frond",instance="a"}', values: 1 0x79}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="FrondNoNodeReady"}', value: 1}
          - {labels: '{alertname="FrondNodeDown"}', value: 1}

  - name: a moment of failures, then failures that last
    interval: 15s
    input_series:
      - {series: 'frond_ready{job="frond",instance="a"}', values: 1x80}
      - {series: 'frond_errors_total{job="frond",instance="a",code="unavailable"}', values: 0 9x19 9+9x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 150s, exp_samples: []}
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="FrondRequestsFailing"}', value: 1}

  - name: one request in ten takes up to a second
    interval: 15s
    input_series:
      - {series: 'frond_ready{job="frond",instance="a"}', values: 1x80}
      - {series: 'frond_request_duration_seconds_bucket{job="frond",instance="a",kind="segment",le="0.1"}', values: 0+90x80}
      - {series: 'frond_request_duration_seconds_bucket{job="frond",instance="a",kind="segment",le="1"}', values: 0+100x80}
      - {series: 'frond_request_duration_seconds_bucket{job="frond",instance="a",kind="segment",le="+Inf"}', values: 0+100x80}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="FrondRequestsSlow"}', value: 1}

  - name: the database stops and the buffer drains
    interval: 15s
    input_series:
      - {series: 'frond_ready{job="frond",instance="a"}', values: 1x80}
      - {series: 'frond_store_up{job="frond",instance="a",store="mysql"}', values: 1 0x79}
      - {series: 'frond_buffer_seconds_left{job="frond",instance="a",tag="order"}', values: 900-15x60}
      - {series: 'frond_fetch_duration_seconds_count{job="frond",instance="a",result="error"}', values: 0+5x80}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="FrondDatabaseDown"}', value: 1}
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="FrondBufferRunningDry"}', value: 1}
          - {labels: '{alertname="FrondDatabaseDown"}', value: 1}

  - name: fetches fail on a database that is up
    interval: 15s
    input_series:
      - {series: 'frond_ready{job="frond",instance="a"}', values: 1x80}
      - {series: 'frond_store_up{job="frond",instance="a",store="mysql"}', values: 1x80}
      - {series: 'frond_buffer_seconds_left{job="frond",instance="a",tag="order"}', values: 900-15x60}
      - {series: 'frond_fetch_duration_seconds_count{job="frond",instance="a",result="error"}', values: 0+5x80}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="FrondFetchesFailing"}', value: 1}
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="FrondBufferRunningDry"}', value: 1}
          - {labels: '{alertname="FrondFetchesFailing"}', value: 1}

  - name: a rewind on an old node
    interval: 15s
    input_series:
      - {series: 'frond_ready{job="frond",instance="a"}', values: 1x80}
      - {series: 'frond_rewinds_total{job="frond",instance="a"}', values: 0x4 1x75}
      - {series: 'process_start_time_seconds{job="frond",instance="a"}', values: -86400x80}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="FrondRewind"}', value: 1}
      - {expr: *firing, eval_time: 18m, exp_samples: []}

  - name: a rewind before the first scrape
    interval: 15s
    input_series:
      - {series: 'frond_ready{job="frond",instance="a"}', values: 1x80}
      - {series: 'frond_rewinds_total{job="frond",instance="a"}', values: 1x80}
      - {series: 'process_start_time_seconds{job="frond",instance="a"}', values: 0x80}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="FrondRewind"}', value: 1}
      - {expr: *firing, eval_time: 16m, exp_samples: []}

  - name: two hosts are writable
    interval: 15s
    input_series:
      - {series: 'frond_ready{job="frond",instance="a"}', values: 1x80}
      - {series: 'frond_mysql_writable_hosts{job="frond",instance="a"}', values: 1 2x79}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="FrondSeveralPrimaries"}', value: 1}

  - name: a tag fills up
    interval: 15s
    input_series:
      - {series: 'frond_ready{job="frond",instance="a"}', values: 1x80}
      - {series: 'frond_id_space_used_ratio{job="frond",instance="a",tag="order"}', values: 0.9x39 1x40}
      - {series: 'frond_errors_total{job="frond",instance="a",code="exhausted"}', values: 0x39 1x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="FrondIDSpaceLow"}', value: 1}
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="FrondExhausted"}', value: 1}
          - {labels: '{alertname="FrondIDSpaceLow"}', value: 1}

  - name: etcd stops and the ceiling comes near
    interval: 15s
    input_series:
      - {series: 'frond_ready{job="frond",instance="a"}', values: 1x80}
      - {series: 'frond_store_up{job="frond",instance="a",store="etcd"}', values: 1 0x79}
      - {series: 'frond_marks_unpublished{job="frond",instance="a"}', values: 0 1x79}
      - {series: 'frond_ceiling_seconds_left{job="frond",instance="a"}', values: 2700-15x80}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="FrondEtcdDown"}', value: 1}
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="FrondEtcdDown"}', value: 1}
          - {labels: '{alertname="FrondMarksUnpublished"}', value: 1}
      - expr: *firing
        eval_time: 17m
        exp_samples:
          - {labels: '{alertname="FrondCeilingNear"}', value: 1}
          - {labels: '{alertname="FrondEtcdDown"}', value: 1}
          - {labels: '{alertname="FrondMarksUnpublished"}', value: 1}

  - name: the pool is full
    interval: 15s
    input_series:
      - {series: 'frond_ready{job="frond",instance="a"}', values: 1x80}
      - {series: 'frond_snowflake_serving{job="frond",instance="a"}', values: 0x80}
      - {series: 'frond_free_slots{job="frond",instance="a"}', values: 0x80}
    promql_expr_test:
      - {expr: *firing, eval_time: 30s, exp_samples: []}
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="FrondSnowflakeNotServing"}', value: 1}
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="FrondFreeSlotsLow"}', value: 1}
          - {labels: '{alertname="FrondSnowflakeNotServing"}', value: 1}

  - name: the clock is set back an hour
    interval: 15s
    input_series:
      - {series: 'frond_ready{job="frond",instance="a"}', values: 1x80}
      - {series: 'frond_clock_steps_total{job="frond",instance="a"}', values: 0x4 1x75}
      - {series: 'frond_clock_ahead_seconds{job="frond",instance="a"}', values: 0x4 3600-15x75}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="FrondClockStepped"}', value: 1}
      - expr: *firing
        eval_time: 18m
        exp_samples:
          - {labels: '{alertname="FrondAheadOfClock"}', value: 1}

  - name: the layout enters its last year
    interval: 15s
    input_series:
      - {series: 'frond_ready{job="frond",instance="a"}', values: 1x80}
      - {series: 'frond_layout_seconds_left{job="frond",instance="a"}', values: 31536060-15x80}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="FrondLayoutEnding"}', value: 1}

  - name: a tag's headroom runs low while etcd is down
    interval: 15s
    input_series:
      - {series: 'frond_ready{job="frond",instance="a"}', values: 1x80}
      - {series: 'frond_store_up{job="frond",instance="a",store="etcd"}', values: 0x80}
      - {series: 'frond_headroom_seconds_left{job="frond",instance="a",tag="order"}', values: 3900-15x80}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="FrondEtcdDown"}', value: 1}
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="FrondEtcdDown"}', value: 1}
          - {labels: '{alertname="FrondHeadroomLow"}', value: 1}

  - name: etcd is never compacted, and then nearly full
    interval: 1m
    input_series:
      - {series: 'frond_ready{job="frond",instance="a"}', values: 1x200}
      - {series: 'frond_etcd_uncompacted{job="frond",instance="a"}', values: 1x200}
      - {series: 'frond_etcd_quota_used_ratio{job="frond",instance="a"}', values: 0+0.005x200}
    promql_expr_test:
      - {expr: *firing, eval_time: 100m, exp_samples: []}
      - expr: *firing
        eval_time: 180m
        exp_samples:
          - {labels: '{alertname="FrondEtcdUncompacted"}', value: 1}
          - {labels: '{alertname="FrondEtcdFilling"}', value: 1}

  - name: one node has the wrong stores, one a wrong clock and one too many callers
    interval: 15s
    input_series:
      - {series: 'frond_ready{job="frond",instance="a"}', values: 1x80}
      - {series: 'frond_cluster_mismatch{job="frond",instance="a"}', values: 1x80}
      - {series: 'frond_clock_skew_seconds{job="frond",instance="b"}', values: -30x80}
      - {series: 'frond_connections{job="frond",instance="c"}', values: 95x80}
      - {series: 'frond_connections_limit{job="frond",instance="c"}', values: 100x80}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="FrondClusterMismatch"}', value: 1}
          - {labels: '{alertname="FrondClockSkewed"}', value: 1}
          - {labels: '{alertname="FrondConnectionsHigh"}', value: 1}
