//go:build kafka

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ksteady/test/kafka"
	"ksteady/test/proc"
)

// codecs is in the order of their numbers in a batch's attributes, from 1.
var codecs = []string{"gzip", "snappy", "lz4", "zstd"}

// compressible is worth compressing: clients send other batches as they are.
var compressible = strings.Repeat("again ", 100)

// perCodec expands each layout with a codec's name, for each codec.
func perCodec(layouts ...string) (lines []string) {
	for _, codec := range codecs {
		lines = append(lines, expand(codec, layouts...)...)
	}
	return lines
}

func expand(codec string, layouts ...string) (lines []string) {
	replacer := strings.NewReplacer("CODEC", codec, "VALUE", compressible)
	for _, layout := range layouts {
		lines = append(lines, replacer.Replace(layout))
	}
	return lines
}

// checkCodecs checks a topic that holds a value and a tombstone for each codec.
func checkCodecs(t *testing.T, topic string) {
	t.Helper()
	for _, r := range read(t, topic, 2*len(codecs)) {
		if codec := string(r.Key); r.Value != nil {
			equal(t, "the number of "+codec, int(r.Attrs.CompressionType()), slices.Index(codecs, codec)+1)
		}
	}
}

func TestPeersReadWhatWeWrite(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	for _, codec := range codecs {
		produce(t, topic, expand(codec, "CODEC:VALUE", "gone:"), "-K:", "-Z", "-z", codec, "-H", "a=1", "-H", "b=é")
	}
	checkCodecs(t, topic)

	byKcat := proc.Run(t, kcat("-C", "-t", topic, "-e", "-Z", "-f", `%h|%k|%s\n`), "")
	inOrder(t, "kcat", byKcat.Out.Lines(), perCodec("a=1,b=é|CODEC|VALUE", "a=1,b=é|gone|NULL"))

	byJava := proc.Run(t, java(t, kafka.ConsoleConsumer, "--topic", topic, "--partition", "0", "--offset", "earliest",
		"--max-messages", fmt.Sprint(2*len(codecs)),
		"--formatter-property", "print.key=true", "--formatter-property", "print.headers=true"), "")
	inOrder(t, "the console consumer", byJava.Out.Lines(), perCodec("a:1,b:é\tCODEC\tVALUE", "a:1,b:é\tgone\tnull"))
}

func TestWeReadWhatPeersWrite(t *testing.T) {
	t.Parallel()
	for peer, send := range map[string]func(t *testing.T, topic, codec string){
		"kcat": func(t *testing.T, topic, codec string) {
			proc.Run(t, kcat("-P", "-t", topic, "-K:", "-Z", "-z", codec, "-H", "a=1", "-H", "b=2"), text(expand(codec, "CODEC:VALUE", "gone:")))
		},
		"java": func(t *testing.T, topic, codec string) {
			cmd := java(t, kafka.ConsoleProducer, "--topic", topic, "--compression-codec", codec, "--reader-property", "parse.key=true",
				"--reader-property", "parse.headers=true", "--reader-property", "null.marker=NULL")
			proc.Run(t, cmd, text(expand(codec, "a:1,b:2\tCODEC\tVALUE", "a:1,b:2\tgone\tNULL")))
		},
	} {
		t.Run(peer, func(t *testing.T) {
			t.Parallel()
			topic := newTopic(t, 1)
			for _, codec := range codecs {
				send(t, topic, codec)
			}
			checkCodecs(t, topic)

			var got []string
			for _, envelope := range consume(t, topic, "-e", "-J") {
				_, fromKey, _ := strings.Cut(envelope, `"key":`)
				got = append(got, fromKey)
			}
			const headers = `"headers":[{"key":"a","value":"1"},{"key":"b","value":"2"}]}`
			inOrder(t, "envelopes", got, perCodec(`"CODEC","value":"VALUE",`+headers, `"gone","value":null,`+headers))
		})
	}
}

func TestSharesAGroupWithJava(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, g group) {
		topic := newTopic(t, 4)
		ours := start(t, g.args(topic)...)
		g.waitForMembers(t, 1, 4)
		theirs := proc.Start(t, java(t, kafka.ConsoleConsumer, "--topic", topic, "--group", g.name, "--from-beginning",
			"--command-property", "group.protocol="+g.protocol))
		g.waitForMembers(t, 2, 2)

		spread(t, topic, 4, seq(1, 100)...)
		waitForLines(t, ours, 50)
		waitForLines(t, theirs, 50)

		// Java takes over from our commits.
		printed := interrupt(ours)
		spread(t, topic, 4, seq(101, 200)...)
		waitForLines(t, theirs, 150)
		theirs.Signal(syscall.SIGTERM).Wait()
		inAnyOrder(t, "records of both members", append(printed, theirs.Out.Lines()...), seq(1, 200))

		// And we from Java's.
		spread(t, topic, 4, seq(201, 220)...)
		inAnyOrder(t, "records after Java left", consume(t, topic, g.flags("-e")...), seq(201, 220))
	})
}
