// Grows and fills runs of bytes.
#include "trigger/base/bytes.h"

#include <fcntl.h>

enum {
	FIRST_CAPACITY = 64,
	READ_SIZE = 4096
};

void bytes_release(struct bytes *bytes)
{
	free(bytes->data);
	*bytes = (struct bytes){ 0 };
}

bool bytes_grow(struct bytes *bytes, size_t more)
{
	size_t capacity = bytes->capacity ? bytes->capacity : FIRST_CAPACITY;
	while (more < SIZE_MAX / 4 && capacity <= bytes->size + more)
		capacity *= 2;
	uint8_t *data = more < SIZE_MAX / 4 ? realloc(bytes->data, capacity) : NULL;
	if (!data) {
		bytes->failed = true;
		errno = ENOMEM;
		return false;
	}
	bytes->data = data;
	bytes->capacity = capacity;
	return true;
}

bool bytes_append_file(struct bytes *bytes, int dir_fd, const char *path, size_t limit)
{
	SCOPED_FD int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return false;
	for (size_t start = bytes->size; bytes->size - start <= limit;) {
		char *end = bytes_reserve(bytes, READ_SIZE);
		if (!end)
			return false;
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, end, bytes->capacity - bytes->size - 1));
		if (got <= 0) {
			*end = '\0';
			return got == 0;
		}
		bytes->size += (size_t)got;
	}
	errno = EFBIG;
	return false;
}
