// Command bench measures ksteady beside kcat and Kafka's own tools, and
// prints Markdown tables. It builds ksteady, so run it inside the module:
//
//	go run ./test/bench all [-trials N] [-kcat PATH]
//	go run ./test/bench throughput|trips|recovery|jobs|many|archive|incident [-sandbox] [-trials N] [-kcat PATH]
//	go run ./test/bench memory
//
// Each trial is logged on stderr. Add -h to a subcommand for all of its flags.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
)

var subcommands = map[string]func(ctx context.Context, args []string) error{
	"all": all, "throughput": throughput, "trips": trips, "recovery": recovery, "jobs": jobs, "archive": archive, "many": many, "incident": incident, "memory": memory, launcher: launch,
}

// all prints every table.
func all(ctx context.Context, args []string) error {
	far := func(ctx context.Context, args []string) error {
		return recovery(ctx, append([]string{"-rtt", distant.RoundTrip.String()}, args...))
	}
	for _, bench := range []func(context.Context, []string) error{throughput, trips, recovery, far, jobs, many, archive, incident} {
		fmt.Println()
		if err := bench(ctx, args); err != nil {
			return err
		}
	}
	fmt.Println()
	return memory(ctx, nil)
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 || subcommands[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: bench all|throughput|trips|recovery|jobs|many|archive|incident|memory [flags]")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := subcommands[os.Args[1]](ctx, os.Args[2:])
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}
