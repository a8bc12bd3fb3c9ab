// The subcommands. Each gets the arguments from its own name on, and returns the exit status.
#ifndef HEAPSIEVE_REPORT_COMMANDS_COMMANDS_H
#define HEAPSIEVE_REPORT_COMMANDS_COMMANDS_H

int command_attach(int argc, char **argv);
int command_control(int argc, char **argv);
int command_detach(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_leaks(int argc, char **argv);
int command_prune(int argc, char **argv);
int command_report(int argc, char **argv);
int command_run(int argc, char **argv);
int command_scan(int argc, char **argv);
int command_serve(int argc, char **argv);
int command_snapshot(int argc, char **argv);
int command_stats(int argc, char **argv);
int command_top(int argc, char **argv);

#endif
