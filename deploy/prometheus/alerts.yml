# Each alert has an entry of its own name in docs/runbook.md.
# critical: callers fail, or soon will; wake someone. warning: it can wait for the morning.
groups:
  - name: frond-service
    rules:
      - alert: FrondNoNodeReady
        expr: absent(frond_ready == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No Frond node is ready, or none can be scraped.
          runbook: docs/runbook.md#frondnonodeready

      - alert: FrondNodeDown
        expr: up{job="frond"} == 0 or frond_ready == 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not ready, or cannot be scraped."
          runbook: docs/runbook.md#frondnodedown

      # The window is shorter than the wait, so that one bad moment wakes nobody.
      - alert: FrondRequestsFailing
        expr: rate(frond_errors_total{code=~"unavailable|internal"}[1m]) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} answers {{ $value | humanize }} requests a second with {{ $labels.code }}."
          runbook: docs/runbook.md#frondrequestsfailing

      - alert: FrondRequestsSlow
        expr: histogram_quantile(0.99, rate(frond_request_duration_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One {{ $labels.kind }} request in a hundred takes over {{ $value | humanizeDuration }} on {{ $labels.instance }}."
          runbook: docs/runbook.md#frondrequestsslow

      - alert: FrondClusterMismatch
        expr: frond_cluster_mismatch == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} issues no IDs, because its stores are not one cluster."
          runbook: docs/runbook.md#frondclustermismatch

      - alert: FrondConnectionsHigh
        expr: frond_connections / frond_connections_limit > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of the connections that it can take."
          runbook: docs/runbook.md#frondconnectionshigh

  - name: frond-segment
    rules:
      - alert: FrondDatabaseDown
        expr: frond_store_up{store=~"mysql|postgres|sqlite"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has no writable database and serves from its buffers."
          runbook: docs/runbook.md#fronddatabasedown

      # A small buffer is harmless while it is being refilled.
      - alert: FrondBufferRunningDry
        expr: |
          frond_buffer_seconds_left < 300
          and on (job, instance) (
            frond_store_up{store=~"mysql|postgres|sqlite"} == 0
            or rate(frond_fetch_duration_seconds_count{result="error"}[1m]) > 0
          )
        for: 90s
        labels: {severity: critical}
        annotations:
          summary: "Tag {{ $labels.tag }} runs dry on {{ $labels.instance }} in {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#frondbufferrunningdry

      - alert: FrondFetchesFailing
        expr: |
          rate(frond_fetch_duration_seconds_count{result="error"}[1m]) > 0
          and on (job, instance) frond_store_up{store=~"mysql|postgres|sqlite"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} reaches its database but fails to fetch ranges."
          runbook: docs/runbook.md#frondfetchesfailing

      # The second term catches a rewind that a node met before its first scrape.
      - alert: FrondRewind
        expr: |
          increase(frond_rewinds_total[15m]) > 0
          or frond_rewinds_total > 0 and time() - process_start_time_seconds < 900
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} found a max_id below its fence: the database has lost commits."
          runbook: docs/runbook.md#frondrewind

      - alert: FrondSeveralPrimaries
        expr: frond_mysql_writable_hosts > 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} sees {{ $value }} writable database hosts."
          runbook: docs/runbook.md#frondseveralprimaries

      # Little headroom is harmless while etcd moves the ceiling on.
      - alert: FrondHeadroomLow
        expr: |
          frond_headroom_seconds_left < 3600
          and on (job, instance) frond_store_up{store="etcd"} == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "Without etcd, tag {{ $labels.tag }} stops on {{ $labels.instance }} in {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#frondheadroomlow

      - alert: FrondMarksUnpublished
        expr: frond_marks_unpublished == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has taken ranges that etcd's fence does not know."
          runbook: docs/runbook.md#frondmarksunpublished

      - alert: FrondIDSpaceLow
        expr: max without (instance) (frond_id_space_used_ratio) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Tag {{ $labels.tag }} has used {{ $value | humanizePercentage }} of its IDs."
          runbook: docs/runbook.md#frondidspacelow

      - alert: FrondExhausted
        expr: increase(frond_errors_total{code="exhausted"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses requests because a tag or the layout has no IDs left."
          runbook: docs/runbook.md#frondexhausted

  - name: frond-snowflake
    rules:
      - alert: FrondEtcdDown
        expr: frond_store_up{store="etcd"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach etcd."
          runbook: docs/runbook.md#frondetcddown

      - alert: FrondEtcdFilling
        expr: max without (instance) (frond_etcd_quota_used_ratio) > 0.8
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "etcd has used {{ $value | humanizePercentage }} of its quota, and takes no writes at 100%."
          runbook: docs/runbook.md#frondetcdfilling

      - alert: FrondEtcdUncompacted
        expr: max without (instance) (frond_etcd_uncompacted) == 1
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: etcd has never been compacted, and will fill up.
          runbook: docs/runbook.md#frondetcduncompacted

      # The ceiling of a young node is near by design, and moves on while its slot is renewed.
      - alert: FrondCeilingNear
        expr: |
          frond_ceiling_seconds_left < 1800
          unless on (job, instance) frond_slot_confirmed == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot renew its worker slot, and stops issuing snowflake IDs in {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#frondceilingnear

      - alert: FrondSnowflakeNotServing
        expr: frond_snowflake_serving == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot issue snowflake IDs."
          runbook: docs/runbook.md#frondsnowflakenotserving

      - alert: FrondFreeSlotsLow
        expr: min without (instance) (frond_free_slots) < 4
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} worker slots are free."
          runbook: docs/runbook.md#frondfreeslotslow

      - alert: FrondClockStepped
        expr: increase(frond_clock_steps_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.instance }} has jumped."
          runbook: docs/runbook.md#frondclockstepped

      - alert: FrondClockSkewed
        expr: abs(frond_clock_skew_seconds) > 5 or frond_clock_leap_seconds > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.instance }} is {{ $value | humanizeDuration }} from the cluster's."
          runbook: docs/runbook.md#frondclockskewed

      - alert: FrondAheadOfClock
        expr: frond_clock_ahead_seconds > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Snowflake IDs from {{ $labels.instance }} are dated {{ $value | humanizeDuration }} ahead of its clock."
          runbook: docs/runbook.md#frondaheadofclock

      - alert: FrondLayoutEnding
        expr: min without (instance) (frond_layout_seconds_left) < 365 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The snowflake layout runs out of timestamps in {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#frondlayoutending
