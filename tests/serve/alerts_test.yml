# For `promtool test rules`.
rule_files: [../../deploy/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'heapsieve_growth_bytes_per_second{instance="a",program="leaky"}', values: 0x9 4096x20}
      - {series: 'heapsieve_growth_bytes_per_second{instance="a",program="slow"}', values: 2900x30}
      - {series: 'heapsieve_growth_bytes_per_second{instance="a",program="warming"}', values: 99999x3 0x26}
      - {series: 'heapsieve_growth_bytes_per_second{instance="a",program="unjudged"}', values: NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN}
      - {series: 'heapsieve_outside_growth_bytes_per_second{instance="a",program="leaky"}', values: 0x30}
      - {series: 'heapsieve_outside_growth_bytes_per_second{instance="a",program="slow"}', values: 0x30}
      - {series: 'heapsieve_outside_growth_bytes_per_second{instance="a",program="warming"}', values: 0x30}
      - {series: 'heapsieve_outside_growth_bytes_per_second{instance="a",program="unjudged"}', values: 0x30}
      - {series: 'heapsieve_growth_bytes_per_second{instance="a",program="database"}', values: 8192x130}
      - {series: 'heapsieve_outside_growth_bytes_per_second{instance="a",program="database"}', values: 8192x130}
    alert_rule_test:
      - {eval_time: 119m, alertname: HeapsieveGrowthOutsideHeap}
      - eval_time: 120m
        alertname: HeapsieveGrowthOutsideHeap
        exp_alerts:
          - exp_labels: {instance: a, program: database, severity: warning}
            exp_annotations:
              summary: database on a grows outside its heap, by 28.12MiB an hour
              description: '`heapsieve stats` tells whether that is in its own mappings or with the allocator.'
      - {eval_time: 14m, alertname: HeapsieveLeak}
      - eval_time: 15m
        alertname: HeapsieveLeak
        exp_alerts:
          - exp_labels: {instance: a, program: leaky, severity: warning}
            exp_annotations:
              summary: leaky on a keeps growing, by 14.06MiB an hour
              description: heapsieve_site_growth_bytes_per_second names the lines, and `heapsieve leaks` their stacks.

  - interval: 1m
    input_series:
      - {series: 'heapsieve_blind_processes{instance="blind",program="p"}', values: 1x20}
      - {series: 'heapsieve_incomplete_processes{instance="blind",program="p"}', values: 1x20}
      - {series: 'heapsieve_blind_processes{instance="full",program="p"}', values: 0x20}
      - {series: 'heapsieve_incomplete_processes{instance="full",program="p"}', values: 1x20}
      - {series: 'heapsieve_unreadable_files{instance="file"}', values: 1x20}
      - {series: 'heapsieve_unreadable_directories{instance="directory"}', values: 1x20}
      - {series: 'heapsieve_unreadable_processes{instance="process",program="p"}', values: 1x20}
      - {series: 'heapsieve_analysis_age_seconds{instance="stale",program="p"}', values: 3400+60x20}
      - {series: 'heapsieve_analysis_age_seconds{instance="fresh",program="p"}', values: 600x20}
      - {series: 'up{instance="down",job="heapsieve"}', values: 0x20}
      - {series: 'up{instance="other",job="other"}', values: 0x20}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 4m}
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="HeapsieveBlind",instance="blind"}', value: 1}
          - {labels: '{alertname="HeapsieveBlind",instance="full"}', value: 1}
          - {labels: '{alertname="HeapsieveUnreadable",instance="file"}', value: 1}
          - {labels: '{alertname="HeapsieveUnreadable",instance="directory"}', value: 1}
          - {labels: '{alertname="HeapsieveUnreadable",instance="process"}', value: 1}
          - {labels: '{alertname="HeapsieveStale",instance="stale"}', value: 1}
          - {labels: '{alertname="HeapsieveDown",instance="down"}', value: 1}
