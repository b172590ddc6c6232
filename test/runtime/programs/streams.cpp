#include <fstream>
#include <iostream>
#include <string>

int main()
{
    std::ifstream in("in");
    std::ofstream out("out");
    for (std::string line; std::getline(in, line);)
        out << line << '\n';
    std::cout << "123456789" << std::endl;
}
