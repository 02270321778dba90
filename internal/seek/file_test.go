package seek

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"ksteady/internal/topology"
)

// described is in the form of kafka-consumer-groups --describe --all-groups.
const described = `
Consumer group 'a b' has no active members.

GROUP           TOPIC           PARTITION  CURRENT-OFFSET  LOG-END-OFFSET  LAG             CONSUMER-ID     HOST            CLIENT-ID
a b             t               0          9               10              1               -               -               -

GROUP           TOPIC           PARTITION  CURRENT-OFFSET  LOG-END-OFFSET  LAG             CONSUMER-ID     HOST            CLIENT-ID
g               t               0          5               10              5               my app-038fce69 /127.0.0.1      my app
g               t               1          0               10              10              -038fce69       /127.0.0.1
g               t               2          -               10              -               app-038fce69    /127.0.0.1      app
g               -               -          -               -               -               app-79b046f3    /127.0.0.1      app
`

const lagged = `group g: Stable, 1 member, lag ≤1,025
PARTITION  COMMITTED   END    LAG  AGE  MEMBER     STATUS
t/0                5  1010  1,005   6s  127.0.0.1  stuck
t/1                0    10     10   6s  127.0.0.1
t/2                -    10    ≤10   6s  127.0.0.1  stuck, no commit

group a b: Empty, 0 members, lag 1
PARTITION  COMMITTED  END  LAG  AGE
t/0                9   10    1   6s

g is stuck in t/0; this shows the record:
  ksteady consume t -p 0 -o 5 -n 1 -e --pretty
`

func offsetsIn(text, group string) string {
	f, err := ReadOffsets(strings.NewReader(text), group)
	if err != nil {
		return err.Error()
	}
	var rows []string
	for _, tp := range slices.SortedFunc(maps.Keys(f.rows), topology.TopicPartition.Compare) {
		rows = append(rows, fmt.Sprintf("%s@%d", tp, f.rows[tp].to))
	}
	return strings.Join(rows, " ")
}

func TestFilesOfOffsets(t *testing.T) {
	for _, text := range []string{
		"t,0,5\nt,1,0\n\n",
		"```\nt,0.0,5.0\nt,1,0\n```",
		"Before the release\n\n" + `{"topic":"t","partition":0,"to":5}{"topic":"t","partition":1,"to":0}`,
		"t 0 5\rt\t1\t0",
		"\ufefftopic;partition;offset\r\n\"t\";0;5;\r\nt; 1 ;0\r\n;;\r\n",
		"\xff\xfet\x00,\x000\x00,\x005\x00\n\x00t\x00,\x001\x00,\x000\x00",
		"Offsets by topic and partition,,\n\n# the first\nt,0,5\nt,1,0\nt,1,0",
		"Saved on 31 Dec 2026\nNote,Offset,Partition,Topic\n\"a, b\",5,0,t\n,0,1,t",
		"# topic, offset, partition\nt, 5, 0\nt, 0, 1",
		"| Topic | Partition | Offset |\n|---|---|---|\n| t | 0 | 5 |\n| t | 1 | 0 |",
		"g,t,0,5\ng,t,1,0\nother,t,1,9\n",
		"g t 0 5\nGROUP TOPIC PARTITION NEW-OFFSET\ng t 1 0",
		"TOPIC\t\tPARTITION\tCURRENT-OFFSET\tLOG-END-OFFSET\nt\t0\t5\t10\nt\t\t\t1\t0\t10",
		"GROUP TOPIC PARTITION LEADER-EPOCH CURRENT-OFFSET LAG\ng t 0 7 5 1\ng t 1 - 0 1",
		`{"group":"other","topic":"t","partition":0,"committed":5,"lag":1}` + "\n" + `{"group":"other","topic":"t","partition":1,"committed":0}`,
		`[{"topic":"t","partition":0,"from":null,"to":5}, {"topic":"t","partition":"1","to":"0"}]`,
		"warning: t/1: taking 0\nGROUP  TOPIC  PARTITION  FROM  TO\r\na b    t   0  -  5\r\n\x1b[1ma b\x1b[0m    t   1  7  0\r\n",
	} {
		if got := offsetsIn(text, "g"); got != "t/0@5 t/1@0" {
			t.Errorf("%q gives %s", text, got)
		}
	}
	for _, text := range []string{described, lagged} {
		if got := offsetsIn(text, "g") + ", " + offsetsIn(text, "a b"); got != "t/0@5 t/1@0 t/2@-1, t/0@9" {
			t.Errorf("%s\ngives %s", text, got)
		}
	}
}

func TestARowThatCannotBeUsedIsNamed(t *testing.T) {
	const heading = "topic,partition,offset\n"
	for text, want := range map[string]string{
		"":                                   "it names no partition",
		"t,0\nt,1,0":                         "line 1: it should have 3 columns, and has 2",
		"t,x,5\nt,1,0":                       `line 1: "x" is not a partition`,
		"t,O,five\nt,1,0":                    `line 1: "O" is not a partition`,
		"topic,offset,part\nt,1,0":           `line 1: "offset" is not a partition`,
		"t,0,1.5":                            `line 1: "1.5" is not an offset`,
		"t,0,5.000":                          `line 1: "5.000" is not an offset`,
		"t,0,-7":                             `line 1: "-7" is not an offset`,
		"t,0,5\nand so on":                   `line 2: "so" is not a partition`,
		"t,0,5\nt,0,6":                       "line 1 gives t/0 offset 5, and line 2 offset 6",
		"g,t,0,5\n,t,1,0":                    "line 2 names no group",
		"t,0,1,234\nt,1,5":                   "line 2 names no group",
		"a,t,0,1\nb,t,0,1":                   "has no row of g",
		heading + "t,0,1,234":                "line 2: it should have 3 columns, and has 4",
		heading + "t,0,":                     "line 2: it should have 3 columns, and has 2",
		heading + "oops\nt,0,1":              "line 2: it should have 3 columns, and has 1",
		heading + "\"t,0,1":                  "line 2: extraneous or missing",
		"topic,partition,lag\nt,0,5":         "line 1: the heading has no column OFFSET",
		"topic,partition,offset,to\nt,0,5,6": "line 1: the heading has two columns",
		"t,0,5\nOFFSET PARTITION TOPIC\n":    "line 1: it should have",

		described + "g  t  3  4":                                   "line 12: it should have 9 columns, and has 4",
		described + "Error: Executing failed":                      "line 12: ",
		"group g: not read\n\n" + strings.Split(lagged, "\n\n")[1]: "has no row of g",

		`{"topic":"t","to":5}`:                                    `line 1: it needs "topic", "partition"`,
		"Title\n\n" + `{"group":"g","lag":5}`:                     `line 3: it needs "topic", "partition"`,
		`[{"topic":"t","partition":0,"to":5}`:                     "line 1: ",
		`{"topic":"t","partition":0,"to":5}` + "\n\n" + `{"topic`: "line 3: unexpected EOF",
		`{"topic":"t","partition":0,"to":5}` + "\n]":              "line 2: the JSON is cut short, or something else follows",
	} {
		if got := offsetsIn(text, "g"); !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}
