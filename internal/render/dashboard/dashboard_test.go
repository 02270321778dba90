package dashboard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"ksteady/internal/event"
	"ksteady/internal/render"
	"ksteady/internal/topology"

	"github.com/charmbracelet/x/ansi"
)

var (
	smallCluster = synthetic{brokers: 3, topics: 3, partitions: 6}
	largeCluster = synthetic{brokers: 100, topics: 50, partitions: 40}
)

func watching(t *testing.T, c synthetic) *watchRig {
	r := newWatchRig(t, render.ColorNever)
	r.poll(c.answer())
	return r
}

func TestDashboardFitsAnySizeAndPassesNoControlCharacter(t *testing.T) {
	hostile := synthetic{brokers: 3, topics: 2, partitions: 4, suffix: "\x1b]0;x\a\x1b[2J\u009b\r\n\t\xff" + strings.Repeat("界", 40)}
	ownStyles := regexp.MustCompile("\x1b\\[[0-9;]*m|\n")
	sizes := [][2]int{{0, 0}, {1, 1}, {2, 3}, {9, 2}, {20, 6}, {40, 12}, {79, 23}, {80, 24}, {112, 35}, {150, 24}, {151, 40}, {240, 70}, {300, 4}, {5, 80}}
	tour := []string{"", "tab enter", "esc tab end enter end", "tab enter", "tab z", "tab enter", "tab enter", "esc esc v", "?", "p / 界 界", "esc p"}
	for name, c := range map[string]synthetic{"small": smallCluster, "large": largeCluster, "hostile": hostile, "empty": {brokers: 3}} {
		t.Run(name, func(t *testing.T) {
			r := newWatchRig(t, render.ColorAlways)
			check := func() {
				for _, size := range sizes {
					r.resize(size[0], size[1])
					for _, keys := range tour {
						r.keys(keys)
						screen := r.draw()
						lines := strings.Split(screen, "\n")
						if len(lines) > max(size[1], 1) || strings.ContainsFunc(ownStyles.ReplaceAllString(screen, ""), unicode.IsControl) {
							t.Fatalf("at %v, after %q: %q", size, keys, screen)
						}
						for _, line := range lines {
							if ansi.StringWidth(line) > size[0] {
								t.Fatalf("at %v, after %q, too wide: %q", size, keys, line)
							}
						}
					}
					r.keys("esc esc esc")
				}
			}
			check()
			r.poll(c.answer())
			check()
			r.addClients(c)
			r.poll(c.answer(1, 2))
			check()
			r.stale = errors.New("no answer" + c.suffix)
			r.withGroup.Err = r.stale
			r.poll(c.answer(1))
			check()
		})
	}
}

func TestDashboardOfAHealthyCluster(t *testing.T) {
	r := watching(t, smallCluster)
	r.shows("[HEALTHY] 3 topics, 18 partitions 0s ago from host:9001", "1 ★ rack-1 ● up 0s 6/6 18/18 ✓ yes", "topic-000 1 2 3 1 2 3", "Trouble none", "Events none yet")
	if strings.Contains(r.draw(), "\x1b") {
		t.Errorf("styles without colour: %q", r.draw())
	}
}

func TestDashboardWhileABrokerIsDown(t *testing.T) {
	r := watching(t, smallCluster)
	r.poll(smallCluster.answer(2))
	r.shows("[DEGRADED] broker 2 is down · 18 at min ISR", "2 rack-2 ○ down 0s 0/6 0/18", "✗ no: needed for min ISR", "topic-000 1! 3* 3! 1! 3* 3!", "broker 2 left")
	r.now = r.now.Add(7 * time.Second)
	r.Update(tick{})
	r.shows("7s ago", "topic-000/0 at min ISR 7s 2/3 in sync, min 2 lacks 2")
	r.hides("3*")
	r.keys("tab enter")
	r.shows("Broker 1", "topic-002/0-5: would be under")
}

func TestStaleDashboardSaysYesToNothing(t *testing.T) {
	r := watching(t, smallCluster)
	r.stale = errors.New("no broker answers")
	r.poll(smallCluster.answer())
	r.shows("[STALE] no broker answers", "as last seen")
	r.hides("yes")
}

func TestEveryPanelOfALargeClusterIsOnASmallScreen(t *testing.T) {
	r := watching(t, largeCluster)
	r.addClients(largeCluster)
	r.poll(largeCluster.answer(77))
	r.shows("99 up · 1 down", "77 rack-2 ○ down", "*", "Group billing Stable · 1 member · lag 780", "topic-000/39 lag 39",
		"1,200 sent", "write 1.5ms/24ms/1.8s", "60 at min ISR", "lacks 77", "broker 77 left", "q quit")
}

func TestFeedFoldsWhatHasOneCause(t *testing.T) {
	c := synthetic{brokers: 20, topics: 100, partitions: 100}
	r := watching(t, c)
	r.poll(c.answer(2))
	r.poll(c.answer())
	r.Update(Frame{Events: []event.Event{{Kind: event.LagChanged}, {Kind: event.Probed}}})
	if len(r.live.feed) != 6 {
		t.Errorf("want a line each way for the broker, its leaders and its replicas, got %v", r.live.feed)
	}
	r.resize(100, 40)
	r.shows("500 partitions of 100 topics: leader 2 -> ", "500 partitions of 100 topics: leader 9 brokers -> 2")
}

func TestFeedIsBounded(t *testing.T) {
	r := watching(t, smallCluster)
	for range feedLimit {
		r.poll(smallCluster.answer(2))
		r.poll(smallCluster.answer())
	}
	if len(r.live.feed) != feedLimit {
		t.Errorf("the feed has %d lines", len(r.live.feed))
	}
}

func TestScrollFilterAndOpenATopic(t *testing.T) {
	r := watching(t, largeCluster)
	r.keys("down end")
	r.shows("❯ topic-049")
	if r.keys("/ q") {
		t.Error("q quits while a filter is typed")
	}
	r.keys("backspace C - 0 1 7 enter")
	r.shows("1 of 50 topics")
	r.hides("topic-049")
	r.keys("enter")
	r.shows("Topic topic-017 40 partitions · min ISR 2", "1-19 of 40")
	r.keys("end up")
	r.shows("21-39 of 40")
	r.poll(synthetic{brokers: 100}.answer())
	r.shows("is no longer listed")
	r.keys("esc esc")
	r.shows("no topics")
}

func TestPauseHoldsTheScreenAndLosesNothing(t *testing.T) {
	r := watching(t, smallCluster)
	r.keys("p")
	r.poll(smallCluster.answer(2))
	r.shows("[PAUSED] [HEALTHY]", "1s ago", "resume (3 new)")
	r.hides("3*")
	r.keys("p")
	r.shows("[DEGRADED]", "broker 2 left")
}

func TestHelpFitsASmallScreen(t *testing.T) {
	r := watching(t, smallCluster)
	r.keys("?")
	r.shows("previous panel", "or offline")
	r.keys("?")
	r.hides("previous panel")
}

func TestDashboardEnds(t *testing.T) {
	cause := errors.New("terminated")
	for keys, want := range map[string]error{"q": nil, "\x03": render.ErrInterrupt, "": cause} {
		ctx, cancel := context.WithCancelCause(t.Context())
		in, keyboard := io.Pipe()
		frames, done := make(chan Frame), make(chan error)
		go func() { done <- Run(ctx, in, io.Discard, render.NewTheme(io.Discard, render.ColorNever), frames) }()
		frames <- newWatchRig(t, render.ColorNever).judge(smallCluster.answer())
		close(frames)
		if keys == "" {
			cancel(cause)
		} else {
			io.WriteString(keyboard, keys)
		}
		if err := <-done; !errors.Is(err, want) {
			t.Errorf("after %q: got %v, want %v", keys, err, want)
		}
		cancel(nil)
		keyboard.Close()
	}
}

func TestARollShowsItsPlanItsStepAndItsOutput(t *testing.T) {
	r, c := newWatchRig(t, render.ColorNever), synthetic{brokers: 3, topics: 2, partitions: 3}
	frame, plan := r.judge(c.answer()), new(topology.Roll)
	for _, b := range frame.View.Snapshot.Brokers {
		plan.Steps = append(plan.Steps, topology.RollStep{Nodes: []topology.Node{{Broker: b}}, Phase: topology.Pending})
	}
	frame.Events = []event.Event{
		{Kind: event.RollPlanned, Roll: plan},
		{Time: r.now, Kind: event.RollStepped, Step: &topology.RollStep{Nodes: plan.Steps[0].Nodes, Phase: topology.Rejoining}},
		{Time: r.now, Kind: event.RollBlocked, Step: &plan.Steps[0], Reason: "broker 1 is down"},
	}
	for i := range 1000 {
		frame.Events = append(frame.Events, event.Event{Kind: event.RollOutput, Broker: new(int32(1)), Output: fmt.Sprint("\x1b[2Jline ", i)})
	}
	r.Update(frame)
	r.shows("0 of 3 steps done", "▶ broker 1 waiting until it is in sync 0s broker 1 is down", "· broker 3", "line 999", "q stop the roll")
	if strings.Contains(r.draw(), "\x1b") {
		t.Error("the command's output drives the terminal")
	}
}

func TestALongEventKeepsWhatMatters(t *testing.T) {
	for text, want := range map[string]string{
		"degraded: broker 1 is down; orders/0-5: under-replicated": "degraded: broker 1 is down; o…",
		"orders/0, payments/1, refunds/2: leader 1 -> 2":           "orders/0, pa…/2: leader 1 -> 2",
	} {
		if got := fitEvent(text, 30); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestInternalTopicsLeaveRoomForTheUsersOwn(t *testing.T) {
	r, c := newWatchRig(t, render.ColorNever), synthetic{brokers: 3, topics: 3, partitions: 50}
	answer := c.answer(2)
	answer.Topics[0].Topic, answer.Topics[0].IsInternal, answer.Topics[1].Topic = new("__consumer_offsets"), true, new("_schemas")
	answer.Topics[2].Partitions = answer.Topics[2].Partitions[:1]
	r.poll(answer)
	inOrder := func(pattern string) {
		if !regexp.MustCompile(pattern).MatchString(r.draw()) {
			t.Errorf("%s is not on the screen:\n%s", pattern, r.draw())
		}
	}
	inOrder(`Trouble .*\n +topic-002/0 .*\n +__consumer_offsets/0 \+49 .*\n +_schemas/0 \+49 `)
	answer.Topics[0].Partitions[7].Leader = topology.None
	r.poll(answer)
	inOrder(`Trouble .*\n +__consumer_offsets/7 \+49 +offline .*\n +topic-002/0 `)
}

func TestTheVerdictIsNotCutToFitAnAddress(t *testing.T) {
	r, answer := watching(t, smallCluster), smallCluster.answer(2)
	answer.Topics[0].Partitions[0].Leader = topology.None
	r.poll(answer)
	r.shows("[FAILING] broker 2 is down · 1 offline · 17 at min ISR 0s ago from host:9001")
	answer.Brokers[0].Host = "kafka-1.example.test"
	r.poll(answer)
	r.shows("[FAILING] broker 2 is down · 1 offline · 17 at min ISR 0s ago")
	r.hides("ago from")
}
