// A program with its own events. Build it, run it, and record it from another terminal:
//
//	cc shop.c -o shop -lprofattach-agent && ./shop
//	profattach record $(pgrep -x shop) --providers Acme-Shop -d 2s -o shop.nettrace
//	profattach report shop.nettrace --format jsonl
#include <profattach/events.h>
#include <threads.h>

enum {
	ORDERS = 0x1,
	STOCK = 0x2,
};

PROFATTACH_PROVIDER(shop, "Acme-Shop");
PROFATTACH_STRUCT(line, (str, item), (u16, quantity));
PROFATTACH_EVENT(shop, order_placed, 1, PROFATTACH_INFO, ORDERS, (u64, id), (array(line), lines));
PROFATTACH_EVENT(shop, stock_level, 2, PROFATTACH_VERBOSE, STOCK, (u32, packets));
PROFATTACH_EVENT_WITH(shop, sold_out, 3, 0, 0, PROFATTACH_EVENT_STACK, PROFATTACH_WARNING, STOCK,
		      (str, item));

static _Atomic uint32_t packets;

// A recording that starts late still learns the state that later events change.
static void on_recording(const struct profattach_provider_change *change, void *context)
{
	(void)context;
	if (change->starting)
		shop_stock_level(packets);
}

PROFATTACH_PROVIDER_CALLBACK(shop, on_recording, NULL);

static void serve(uint32_t order)
{
	// `profattach report --activity` cuts events and CPU samples down to one order.
	profattach_activity_set(&(struct profattach_guid){ .data1 = order }, NULL);
	if (packets < 2) {
		shop_sold_out("tea");
		packets = 20;
	}
	packets -= 2;
	const struct line lines[] = { { "tea", 2 }, { "scone", 1 } };
	shop_order_placed(order, lines, 2);
	profattach_activity_set(NULL, NULL);
}

int main(void)
{
	for (uint32_t order = 1;; order++) {
		serve(order);
		thrd_sleep(&(struct timespec){ .tv_nsec = 10000000 }, NULL);
	}
}
