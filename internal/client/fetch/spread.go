package fetch

import "ksteady/internal/topology"

// bulkBytes is the size of an answer that shows a backlog.
const bulkBytes = 512 << 10

// connection names one of those to a broker.
type connection struct {
	topology.Broker
	number int
}

// brokerFor returns the connection to p's target that p is fetched over.
func (f *Fetcher) brokerFor(p *partition) *broker {
	c := connection{p.target.broker, p.number % max(f.connections, 1)}
	b := f.brokers[c]
	if b == nil {
		b = &broker{Broker: c.Broker}
		if first := f.brokers[connection{Broker: c.Broker}]; first != nil {
			b.window = first.window
		}
		f.brokers[c] = b
	}
	return b
}

// spreadIfBulk opens more connections to each broker of a small cluster, once an answer shows a
// backlog on a fast line. Several small fetches keep more of the budget on its way than one large one.
func (f *Fetcher) spreadIfBulk(b *broker, answerBytes int) {
	if f.connections > 0 || answerBytes < bulkBytes || b.window.Size(minBudget) < minBudget {
		return
	}
	fetches, brokers := 2, max(len(f.cluster.Snapshot().Brokers), 1)
	if f.budget() == maxBudget {
		fetches = 3
	}
	f.connections = (fetches + brokers - 1) / brokers
}
