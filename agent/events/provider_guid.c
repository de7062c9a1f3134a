// Hashes a provider's name into a GUID. The agent may use only libc, which has no SHA-1.
#include "agent/events/provider_guid.h"

#include <endian.h>
#include <string.h>

struct sha1 {
	uint32_t digest[5], block[16];
	uint64_t size;
};

static uint32_t rotate(uint32_t value, int bits)
{
	return value << bits | value >> (32 - bits);
}

// FIPS 180-4, section 6.1.3.
static void sha1_compress(struct sha1 *hash)
{
	uint32_t *w = hash->block, v[5];
	memcpy(v, hash->digest, sizeof(v));
	for (unsigned t = 0; t < 80; t++) {
		if (t >= 16)
			w[t % 16] = rotate(w[(t + 13) % 16] ^ w[(t + 8) % 16] ^ w[(t + 2) % 16] ^
						   w[t % 16],
					   1);
		uint32_t parity = v[1] ^ v[2] ^ v[3];
		uint32_t mixed = t < 20	  ? ((v[1] & v[2]) | (~v[1] & v[3])) + 0x5a827999
				 : t < 40 ? parity + 0x6ed9eba1
				 : t < 60 ? ((v[1] & v[2]) | ((v[1] | v[2]) & v[3])) + 0x8f1bbcdc
					  : parity + 0xca62c1d6;
		uint32_t next[5] = { rotate(v[0], 5) + mixed + v[4] + w[t % 16], v[0],
				     rotate(v[1], 30), v[2], v[3] };
		memcpy(v, next, sizeof(v));
	}
	for (int i = 0; i < 5; i++)
		hash->digest[i] += v[i];
}

// Adds the low `count` bytes of the value, highest first.
static void sha1_add(struct sha1 *hash, uint64_t value, int count)
{
	while (count--) {
		uint32_t *word = &hash->block[hash->size / 4 % 16];
		*word = *word << 8 | (uint8_t)(value >> 8 * count);
		if (++hash->size % sizeof(hash->block) == 0)
			sha1_compress(hash);
	}
}

static void sha1_finish(struct sha1 *hash)
{
	uint64_t bits = hash->size * 8;
	sha1_add(hash, 0x80, 1);
	while ((hash->size + sizeof(bits)) % sizeof(hash->block))
		sha1_add(hash, 0, 1);
	sha1_add(hash, bits, sizeof(bits));
}

static uint32_t utf8_next(const uint8_t **text)
{
	uint32_t code = *(*text)++;
	int more = code >= 0xf0 ? 3 : code >= 0xe0 ? 2 : code >= 0xc0;
	if (more)
		code &= 0x3fU >> more;
	for (; more && (**text & 0xc0) == 0x80; more--)
		code = code << 6 | (*(*text)++ & 0x3f);
	return code;
}

struct guid provider_guid_derive(const char *name)
{
	struct sha1 hash = { { 0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0 } };
	// EventSource's namespace, then the name in upper case as big-endian UTF-16.
	sha1_add(&hash, 0x482c2db2c39047c8, 8);
	sha1_add(&hash, 0x87f81a15bfc130fb, 8);
	for (const uint8_t *text = (const uint8_t *)name; *text;) {
		uint32_t code = utf8_next(&text);
		if (code >= 'a' && code <= 'z')
			code -= 'a' - 'A';
		if (code > 0xffff) {
			sha1_add(&hash, 0xd800 + ((code - 0x10000) >> 10), 2);
			code = 0xdc00 + (code & 0x3ff);
		}
		sha1_add(&hash, code, 2);
	}
	sha1_finish(&hash);

	struct guid guid;
	for (int i = 0; i < 5; i++)
		hash.digest[i] = htobe32(hash.digest[i]);
	memcpy(guid.bytes, hash.digest, sizeof(guid.bytes));
	guid.bytes[7] = (guid.bytes[7] & 0x0f) | 0x50; // Version 5.
	return guid;
}
