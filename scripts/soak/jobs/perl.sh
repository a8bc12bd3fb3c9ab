#!/usr/bin/env bash
# Indexes words, and sends the index through JSON, a C extension and a forked child.
profiled perl - <<'PERL'
use strict; use Digest::SHA 'sha1_hex'; use JSON::PP; use Storable 'dclone';
my %index;
for my $i (1 .. 200_000) {
    (my $word = sprintf '%x', $i * 7919 % 30011) =~ s/(\d+)/<$1>/g;
    push @{$index{$word}}, $i;
}
my $text = JSON::PP->new->canonical->encode(dclone \%index);
if (!fork) { print scalar(keys %{decode_json $text}), "\n"; exit }
wait;
print sha1_hex($text), " $?\n";
PERL
