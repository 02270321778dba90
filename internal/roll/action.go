package roll

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"ksteady/internal/client"
	"ksteady/internal/event"
	"ksteady/internal/roll/rolllock"
	"ksteady/internal/shell"
	"ksteady/internal/topology"
)

const (
	outputPoll = 50 * time.Millisecond
	// maxLine is where a line of output is broken.
	maxLine = 4096
)

// Action stops, starts or restarts one node.
type Action struct {
	// Name is what messages call it.
	Name string
	Run  func(Call) error
}

// Call is one use of an Action.
type Call struct {
	client.Signals
	Node    topology.Node
	Timeout time.Duration
	// Hold is to stay open for as long as the action runs, even if this process dies.
	Hold *os.File
	// Say takes a line of output, and Warn the news of an action that is slow to end.
	Say  func(line string)
	Warn func(error)
}

// Command returns the action of a line for the shell. What the cluster says of a node
// reaches it only through the environment.
func Command(name, line string) Action {
	return Action{Name: name, Run: func(call Call) error {
		n, id := call.Node, strconv.Itoa(int(call.Node.ID))
		if strings.HasPrefix(n.Host, "-") {
			return fmt.Errorf("it was not run, since it could take the host %q for an option", n.Host)
		}
		port := ""
		if n.Port > 0 {
			port = strconv.Itoa(int(n.Port))
		}
		// With a pipe, our death would kill the command half-way, and a broker that it starts would hold us up.
		output, err := os.CreateTemp("", "ksteady-roll-")
		if err != nil {
			return err
		}
		_ = os.Remove(output.Name()) // where an open file cannot be removed, it is below
		defer os.Remove(output.Name())
		defer output.Close()
		running, ended := context.WithCancel(context.Background())
		var work errgroup.Group
		work.Go(func() error {
			defer ended()
			return shell.Command{
				Name: name, Line: line, Args: []string{id}, Stdout: output, Stderr: output, Timeout: call.Timeout, Warn: call.Warn, Patient: true, Hold: call.Hold,
				Env: []string{"KSTEADY_BROKER_ID=" + id, "KSTEADY_BROKER_HOST=" + n.Host, "KSTEADY_BROKER_PORT=" + port, "KSTEADY_BROKER_RACK=" + n.Rack},
			}.Run(call.Signals)
		})
		last := sayLines(&growing{ctx: running, file: output}, call.Say)
		err = work.Wait()
		if _, interrupted := errors.AsType[client.Interrupted](err); err != nil && !interrupted && last != "" {
			return fmt.Errorf("%w: %s", err, last)
		}
		return err
	}}
}

// sayLines returns the last line that was not blank.
func sayLines(from io.Reader, say func(string)) (last string) {
	for in := bufio.NewReaderSize(from, maxLine); ; {
		raw, _, err := in.ReadLine()
		if err != nil {
			return last
		}
		if line := strings.ToValidUTF8(strings.TrimSpace(string(raw)), "\uFFFD"); line != "" {
			last = line
			say(line)
		}
	}
}

// growing reads a file that is written until ctx ends, up to its length at that time.
type growing struct {
	ctx  context.Context
	file *os.File
	at   int64
	rest io.Reader
}

func (g *growing) Read(p []byte) (int, error) {
	for g.ctx.Err() == nil {
		if n, _ := g.file.ReadAt(p, g.at); n > 0 {
			g.at += int64(n)
			return n, nil
		}
		select {
		case <-g.ctx.Done():
		case <-time.After(outputPoll):
		}
	}
	if g.rest == nil {
		info, err := g.file.Stat()
		if err != nil {
			return 0, err
		}
		g.rest = io.NewSectionReader(g.file, g.at, max(info.Size()-g.at, 0))
	}
	return g.rest.Read(p)
}

// act runs an action on the nodes side by side, and lets each run to its end. succeeded
// notes the success in a node of the step.
func (r *run) act(action Action, s *topology.RollStep, nodes []topology.Node, succeeded func(*topology.Node)) error {
	if err := context.Cause(r.ctx); err != nil {
		return err
	}
	hold, err := rolllock.CommandsOf(r.roll.Holder).Hold()
	if err != nil {
		return fmt.Errorf("%s was not run: %w", action.Name, err)
	}
	defer hold.Close()
	var calls errgroup.Group
	for _, n := range nodes {
		calls.Go(func() error {
			err := action.Run(Call{
				Signals: r.signals, Node: n, Timeout: r.opts.Timeout, Hold: hold,
				Say:  func(line string) { r.emit(event.Event{Kind: event.RollOutput, Broker: &n.ID, Output: line}) },
				Warn: func(err error) { r.emit(event.Event{Kind: event.Warning, Cause: event.CommandSlow, Err: err}) },
			})
			if err != nil {
				return fmt.Errorf("%s failed for %s: %w", action.Name, n.Name(), err)
			}
			r.mark(s, n.ID, succeeded)
			return nil
		})
	}
	return calls.Wait()
}

func (r *run) stop(s *topology.RollStep, nodes []topology.Node) error {
	return r.act(r.opts.Stop, s, nodes, func(n *topology.Node) { n.Stopped = true })
}

// start does not make up for a stop that has failed.
func (r *run) start(s *topology.RollStep, nodes []topology.Node) error {
	return r.act(r.opts.Start, s, nodes, func(n *topology.Node) { n.Succeeded = n.Stopped || r.opts.Stop.Run == nil })
}
