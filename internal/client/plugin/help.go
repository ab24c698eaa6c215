package plugin

const claimHelp = `Claim a member of a pool. Without a command the claim stays until it is released or expires.
Up to 64 members are claimed as one set: all of them at once, or none. The flags apply to each.

--wait rides out a restart of the server, and the claim keeps its place in the queue. If the server
is away at the start, it waits for --timeout, or else a minute. A wrong credential fails at once.

With a command, the claim is held and renewed while the command runs, and released when it ends.
The command runs without a shell, and finds the member in its environment, as it was at the start:

  BERTH_MEMBER, BERTH_FENCING_TOKEN, BERTH_POOL, BERTH_CLAIM, BERTH_NAMESPACE
  BERTH_DETAILS       the member's details, as JSON
  BERTH_DETAIL_<KEY>  each detail; the key api-url becomes BERTH_DETAIL_API_URL. Keys that would
                      share a variable, and values with NUL, are in the JSON only
  BERTH_SECRET_<KEY>  each of the member's secrets
  BERTH_EXPIRES_AT    when the lifetime ends, if there is one, in RFC 3339

Those describe the first member. BERTH_MEMBERS names them all, and each has the same variables but
the last under its number: BERTH_0_MEMBER, BERTH_1_DETAIL_API_URL, and so on.

If the claim is lost, the command and what it has started get SIGTERM, and SIGKILL after
--grace-period. SIGINT, SIGTERM, SIGHUP and SIGQUIT are passed on, with the same deadline.

  Renewals fail            SIGTERM when a tenth of the lease is left, and SIGKILL at a twentieth
  The lifetime ends        SIGTERM a grace period before, but not in the lifetime's first half, and
                           SIGKILL just before the end. One that is cut short leaves the whole period
  The claim is deleted     it keeps the member until the command has ended. With a shorter grace
                           period of kubectl's, SIGKILL comes just before that ends
  The member is taken      as by "kubectl delete --force": the command still has its whole period

What the command left in the background is stopped before the release. If the plugin is killed, so is
the command's process group, and the lease frees the member.

At a terminal the command has the keyboard, so "-- bash" works, and Ctrl-Z stops the renewals too.
There, background jobs are left alone. Only on Linux do signals then reach the command's children,
and does the command die with the plugin.

The exit code is the command's if the claim was held to the end; a failed release is a warning.

  1         a wrong argument or flag, or any failure without a command
  125       there was no member, the claim was lost, or a flag's value parses and is wrong
  126, 127  the command cannot be run, or was not found
  128 + N   signal N ended the command or the wait. After Ctrl-C the plugin releases the claim and
            dies of SIGINT itself, so that a calling script stops too`

const tendHelp = `Run a command on each member of a pool that needs work, and report the result, until stopped.
It needs the role berth:pool-owner. Work that it has no command for is left to others.

  --install   makes an Installing member Running. A JSON object on stdout replaces its details, and
              the "secrets" in that object are added to its secrets. Send progress to stderr
  --clean     makes a Dirty member Running, or Installing if it was released before its install ended
  --teardown  runs on a deleted, unclaimed member, and removes the finalizers that the pool's
              template has had since the start. After a failure it is tried again each --lease

A failure makes the member Broken, with the reason InstallFailed, CleanFailed or TeardownFailed, and
the last 2 KiB of stderr. So does output of --install that is not one JSON object, or is too large.
The pool's timeouts end a command that hangs. That for Installing includes the wait for a worker.

Without --shell a command is split into words, which may be quoted, and nothing is expanded; an
unquoted ; & | < or > is an error. What it prints goes to stderr, with [secret] in place of the
secrets that it was given. It finds the member in its environment:

  BERTH_MEMBER, BERTH_POOL, BERTH_FENCING_TOKEN, BERTH_HOST
  BERTH_LABELS, BERTH_CAPACITY, BERTH_DETAILS  as JSON
  BERTH_DETAIL_<KEY>, BERTH_SECRET_<KEY>       each detail, and each secret

Any number may run at once. Each takes a member with the annotation tend.berth.dev/lease, and the work
of one that dies is taken up again, so the commands must be safe to repeat.

  On Ctrl-C or SIGTERM     the commands get SIGTERM, and SIGKILL after --grace-period. Their members
                           are given back, and the exit code is 0
  If a member moves on     by a timeout, a deletion or a new state, its command is stopped likewise
  Without the server       a command is killed a tenth before --lease ends. It carries on afterwards
  If it is killed          so are its commands' process groups, except on Windows
  If it is suspended       its commands carry on, but count for nothing once another has taken over`
