// Output through the standard library, from a template in a thread of its own.
#include <fstream>
#include <thread>
#include <vector>

namespace model
{
template <typename T> struct Field {
    std::vector<T> values = std::vector<T>(100000);

    __attribute__((noinline)) void save(std::ofstream &out) const
    {
        out.write(reinterpret_cast<const char *>(values.data()), values.size() * sizeof(T)); // the write
        out << "end" << std::endl;                                                           // the flush
        __asm__ volatile("");
    }
};

void checkpoint()
{
    std::ofstream out("field.dat"); // the open
    Field<double>().save(out);      // the save
}
} // namespace model

int main()
{
    std::thread(model::checkpoint).join();
}
