package health

import (
	"fmt"
	"slices"
	"testing"
)

func TestFiguresThatMoveAreNoNews(t *testing.T) {
	var news News
	var told []int
	for n := range 60 {
		v := Verdict{Checks: []Check{{Name: CheckLag, Subject: "billing", Detail: fmt.Sprint("it is behind by ", n)}}}
		if n >= 10 && n%2 == 0 { // one that comes and goes
			v.Checks = append(v.Checks, Check{Name: CheckBrokers, Subject: "broker 3 is down", Detail: "broker 3 is down"})
		}
		if news.Has(v, second(n)) {
			told = append(told, n)
		}
	}
	if !slices.Equal(told, []int{0, 10, 40}) {
		t.Errorf("it told of the seconds %v", told)
	}
}
