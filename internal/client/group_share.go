package client

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/metadata"
)

// warnOfShareSettings tells where a share group's own settings, which a member
// cannot override, give other records than a plain read would.
func (c *Consumer) warnOfShareSettings(ctx context.Context) {
	const isolation, reset = "share.isolation.level", "share.auto.offset.reset"
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	name := c.opts.ShareGroup
	// Settings that cannot be read are taken to be Kafka's defaults.
	all, _ := describeConfigs(ctx, c.route, kmsg.ConfigResourceTypeGroupConfig, []string{name}, isolation, reset)
	warn := func(reason string) {
		c.cluster.emit(metadata.Event{Kind: metadata.Warning, Group: name, Reason: reason})
	}
	if all[name][isolation] != "read_committed" && !c.opts.Uncommitted {
		warn("aborted records are read too unless its " + isolation + " is read_committed; --read-uncommitted accepts that")
	}
	if value := all[name][reset]; value == "" || value == "latest" {
		warn("a partition that it has not read before starts at the end unless its " + reset + " is earliest")
	}
}

// acknowledge accepts the first n records for a share group, and hands the
// rest back. Left alone, kgo would accept them all at the next poll.
func acknowledge(fetches kgo.Fetches, n int) {
	fetches.EachRecord(func(k *kgo.Record) {
		if n--; n >= 0 {
			k.Ack(kgo.AckAccept)
		} else {
			k.Ack(kgo.AckRelease)
		}
	})
}
