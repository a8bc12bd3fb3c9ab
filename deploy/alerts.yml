# Prometheus alert rules for `heapsieve serve`. List this file under rule_files in prometheus.yml,
# and call the job that scrapes /metrics "heapsieve".
groups:
  - name: heapsieve
    rules:
      - alert: HeapsieveLeak
        expr: (heapsieve_growth_bytes_per_second - heapsieve_outside_growth_bytes_per_second) * 3600 > 10 * 1024 * 1024
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.program }} on {{ $labels.instance }} keeps growing, by {{ $value | humanize1024 }}B an hour'
          description: heapsieve_site_growth_bytes_per_second names the lines, and `heapsieve leaks` their stacks.

      # This waits longer, since a database grows so until it has touched all its shared buffers.
      - alert: HeapsieveGrowthOutsideHeap
        expr: heapsieve_outside_growth_bytes_per_second * 3600 > 10 * 1024 * 1024
        for: 2h
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.program }} on {{ $labels.instance }} grows outside its heap, by {{ $value | humanize1024 }}B an hour'
          description: '`heapsieve stats` tells whether that is in its own mappings or with the allocator.'

      # The rest say that a leak could go unseen.
      - alert: HeapsieveBlind
        expr: heapsieve_blind_processes > 0 or heapsieve_incomplete_processes > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: 'A profile of {{ $labels.program }} on {{ $labels.instance }} lacks allocations'
          description: The notices of `heapsieve report` give the cause and the remedy.

      - alert: HeapsieveUnreadable
        expr: >-
          heapsieve_unreadable_files > 0 or heapsieve_unreadable_directories > 0
          or heapsieve_unreadable_processes > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: 'heapsieve on {{ $labels.instance }} cannot read some profiles'
          description: Run `heapsieve report` on its directories, as its user, for the cause.

      - alert: HeapsieveStale
        expr: heapsieve_analysis_age_seconds > 3600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'A process of {{ $labels.program }} on {{ $labels.instance }} has had no verdict for an hour'
          description: Its analysis fails, or one server has more to judge than its budget allows.

      - alert: HeapsieveDown
        expr: up{job="heapsieve"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'heapsieve on {{ $labels.instance }} does not answer'
          description: No leak on that machine will raise an alert.
