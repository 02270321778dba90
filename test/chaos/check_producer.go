package chaos

import "slices"

func (c *checker) checkProducer(p Producer) {
	receipts := c.receiptsByLine(p)
	saved := c.savedByLine(p, receipts)
	for i, value := range p.Input {
		line, places := i+1, c.places[value]
		receipt, hasReceipt := receipts[line]
		outcome, isSaved := saved[line]
		switch {
		case !hasReceipt && !isSaved:
			c.report(NoOutcome, "%s line %d of %d", p.Name, line, len(p.Input))
		case isSaved:
			if outcome == Failed && len(places) > 0 {
				c.report(FailedPresent, "%s line %d is at %v", p.Name, line, places[0])
			}
		case receipt.Outcome != Delivered:
			c.report(Misreported, "%s line %d is %s, but was not saved", p.Name, line, receipt.Outcome)
		case len(places) == 0:
			c.report(Lost, "%s line %d, acknowledged at %v", p.Name, line, receipt.Place)
		case !slices.Contains(places, receipt.Place):
			c.report(WrongOffset, "%s line %d is at %v, not %v", p.Name, line, places[0], receipt.Place)
		}
	}

	want := exitCodes[p.Exit.Ending]
	if len(saved) > 0 {
		want = []int{exitIncomplete}
		if p.Exit.Ending == EndOfInput {
			c.report(GaveUp, "%s left %d records undelivered", p.Name, len(saved))
		}
	}
	c.checkExit(p.Name, p.Exit, want)
}

func (c *checker) receiptsByLine(p Producer) map[int]Receipt {
	receipts := make(map[int]Receipt)
	for _, r := range p.Receipts {
		if _, again := receipts[r.Line]; again || r.Line < 1 || r.Line > len(p.Input) {
			c.report(Misreported, "%s has a receipt too many for line %d", p.Name, r.Line)
		}
		receipts[r.Line] = r
	}
	return receipts
}

// savedByLine also checks that the failed file would send the right records again.
func (c *checker) savedByLine(p Producer, receipts map[int]Receipt) map[int]Outcome {
	saved := make(map[int]Outcome)
	for _, s := range p.Saved {
		if s.Outcome == Delivered || receipts[s.Line].Outcome != s.Outcome {
			c.report(Misreported, "%s line %d is saved as %q, with the receipt %q", p.Name, s.Line, s.Outcome, receipts[s.Line].Outcome)
		}
		for i, value := range s.Values {
			line := s.Line + i
			if _, again := saved[line]; again {
				c.report(Misreported, "%s line %d is saved twice", p.Name, line)
			}
			if line < 1 || line > len(p.Input) || p.Input[line-1] != value {
				c.report(Misreported, "%s line %d is saved as %.40q", p.Name, line, value)
			}
			saved[line] = s.Outcome
		}
	}
	return saved
}
