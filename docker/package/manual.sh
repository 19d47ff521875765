#!/usr/bin/env bash
# Usage: manual.sh PROGRAM
# Prints the man page, with the operations and flags that the program's own help lists.
set -euo pipefail
program=$1

flags_of() {
    "$program" "$1" --help | sed -En 's/-/\\-/g; s/^  (\\-\\-[^ ]+)( [^ ]+)? +(.*)/.TP\n\\fB\1\\fI\2\\fR\n\3/p'
}

version=$("$program" --version)
operations=$("$program" --help | sed -n 's/^Operations: //p')
server_flags=$(flags_of serve)
operation_flags=$(flags_of solve)

cat <<EOF
.TH MDPD 1 "" "$version" "User Commands"
.SH NAME
mdpd \- solve Markov decision processes, and prove each answer
.SH SYNOPSIS
.BR mdpd " [" serve "] [\fIFLAGS\fP]"
.br
.B mdpd
.IR "OPERATION FILE " [ FLAGS ]
.br
.B mdpd health
.RB [ \-\-listen
.IR HOST:PORT ]
.SH DESCRIPTION
.B mdpd
finds the optimal values and policy of a Markov decision process.
Each answer carries an error bound that is proved, rounding included.
.PP
.B mdpd serve
runs the HTTP service, with a dashboard at / and the description of its API at /openapi.yaml.
On SIGTERM or SIGINT it finishes the requests in hand and stops.
.B mdpd health
tells whether that server is alive.
.PP
An
.I OPERATION
works on a model's
.I FILE
or files without a server; \- is standard input.
It reads formulas, JSON, CSV, npz, PRISM, JANI and the model checkers' explicit formats.
It takes any option of its request as a flag, which wins over the file.
The operations are: ${operations// /, }.
.SH SERVER FLAGS
$server_flags
.SH OPERATION FLAGS
$operation_flags
.SH ENVIRONMENT
Each flag has a twin in the environment:
.B \-\-max\-body
is
.BR MDPD_MAX_BODY .
.TP
.B MDPD_TOKEN
The bearer token to require.
Without one, a server that listens beyond loopback makes its own and prints it.
.SH FILES
.TP
.I /etc/default/mdpd
The environment of the systemd service.
.TP
.I /var/lib/mdpd
That service's jobs and stored models.
.SH EXIT STATUS
0 on success, 1 on failure, 2 for a command line that was not understood,
and 3 for a run that stopped unasked, short of its tolerance.
.SH EXAMPLES
.EX
mdpd solve model.json \-\-gamma 0.95 \-\-include q_values
curl localhost:8080/solve \-\-data\-binary @model.json
.EE
EOF
