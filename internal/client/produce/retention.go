package produce

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/hint"
	"ksteady/internal/record"
	"ksteady/internal/timeparse"
)

// Retention is how many milliseconds a topic keeps a record for. Zero is not known.
type Retention int64

const (
	forever          Retention = math.MaxInt64
	defaultRetention Retention = 7 * 24 * 60 * 60 * 1000
	// A record with less than maxMargin left, and less than a tenth of the retention, is as good as deleted.
	maxMargin Retention = 10 * 60 * 1000
)

// RetentionsOf reads that of each of some topics, which must exist.
func RetentionsOf(ctx context.Context, c *client.Cluster, topics []string) (map[string]Retention, error) {
	all, err := describeTopics(ctx, c, topics)
	retentions := make(map[string]Retention)
	for topic, configs := range all {
		retentions[topic] = configs.retention()
	}
	return retentions, err
}

func (c topicConfigs) retention() Retention {
	switch n := c.number("retention.ms", 0); {
	case n < 0 || !strings.Contains(cmp.Or(c["cleanup.policy"], "delete"), "delete"):
		return forever
	case c["retention.ms"] == "":
		return 0
	default:
		return Retention(max(n, 1))
	}
}

// timeLimits says which timestamps a topic would accept, and then not keep.
type timeLimits struct {
	retention  Retention
	maxAge     Retention
	appendTime bool
	// doubtSeconds refuses a timestamp that seems to be in seconds, whatever the retention.
	doubtSeconds bool
}

func newTimeLimits(topic string, configs topicConfigs, opts *Options) timeLimits {
	source := forever
	if opts.SourceRetention != nil {
		source = cmp.Or(opts.SourceRetention(topic), forever)
	}
	l := timeLimits{retention: configs.retention(), maxAge: forever, appendTime: configs["message.timestamp.type"] == "LogAppendTime", doubtSeconds: !opts.AllowExpired}
	if keeps := cmp.Or(l.retention, defaultRetention); !opts.AllowExpired && keeps < source {
		l.maxAge = keeps - min(keeps/10, maxMargin)
	}
	return l
}

// loses returns why the topic would not keep r with its time, or nil.
func (l *timeLimits) loses(r *record.Record, now time.Time) error {
	const replace = "{timestamp} now writes the records with the present time"
	switch millis := r.Timestamp.UnixMilli(); {
	case !r.HasTime():
		return nil
	case l.appendTime:
		return hint.With(fmt.Errorf("%s has LogAppendTime, and would replace the timestamps of the records", r.Topic),
			"set message.timestamp.type=CreateTime on it to keep them; "+replace)
	case l.doubtSeconds && r.Offset < 0 && timeparse.LooksLikeSeconds(millis): // a record with an offset did have that time
		return hint.With(fmt.Errorf("the timestamp %d is in %d, since it counts milliseconds", millis, r.Timestamp.UTC().Year()),
			"multiply seconds by 1000, or put them in quotes; "+replace+"; {waive} expired sends it as it is")
	case Retention(now.UnixMilli()-millis) <= l.maxAge:
		return nil
	case l.retention == 0:
		return hint.With(fmt.Errorf("a record from %s may be deleted within minutes: Kafka keeps 7 days by default, and the retention of %s could not be read", r.Timestamp.UTC().Format(time.RFC3339), r.Topic),
			"reading it needs the DESCRIBE_CONFIGS ACL; "+replace+"; {waive} expired accepts the risk")
	}
	return hint.With(fmt.Errorf("a record from %s would be deleted within minutes, since the retention.ms of %s is %d", r.Timestamp.UTC().Format(time.RFC3339), r.Topic, l.retention),
		"raise that, or make a new topic with {create} {topic-config} retention.ms=-1; "+replace+"; {waive} expired accepts the loss")
}

// screen stops the run where a topic would lose an entry of b that is yet to be sent, so that none
// of the batch is written. Call it for a new batch, and again whenever a topic has been looked up.
func (r *Run) screen(b *pendingBatch) {
	var d *destination
	now := time.Now()
	check := func(e *record.Entry) {
		if e.Outcome != 0 || e.Timestamp.IsZero() || r.failure.Load() != nil {
			return
		}
		if d == nil || d.name != e.Topic {
			if d = r.topics.byName[e.Topic]; d == nil {
				return
			}
		}
		if err := d.limits.loses(&e.Record, now); err != nil {
			r.fail(record.Refusal{Err: fmt.Errorf("%s: %w", b.Place(e), err)})
		}
	}
	for _, i := range b.held {
		check(&b.Entries[i])
	}
	for i := b.next; i < len(b.Entries); i++ {
		check(&b.Entries[i])
	}
}
